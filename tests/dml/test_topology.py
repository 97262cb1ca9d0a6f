from fractions import Fraction
from itertools import combinations, product
from math import prod

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinloop.dml import loop_model, topology


@given(st.integers(2, 60), st.data())
def test_each_worker_has_two_edges_and_loops_are_near_equal(workers, data):
    loops = data.draw(st.integers(1, workers // 2))
    regular = topology.in_loops(data.draw(st.permutations(range(workers))), loops)
    for graph in (regular, topology.at_random(range(workers), np.random.default_rng(loops))):
        assert dict(graph.degree) == dict.fromkeys(range(workers), 2)
        assert nx.number_of_selfloops(graph) == 0
        assert sorted(topology.pairs(topology.loops(graph))) == sorted(graph.edges)
    sizes = [len(component) for component in nx.weakly_connected_components(regular)]
    assert len(sizes) == loops
    assert max(sizes) - min(sizes) <= 1


@given(st.lists(st.integers(2, 4), min_size=1, max_size=3), st.floats(0, 1), st.data())
def test_the_loop_formulas_match_brute_force(sizes, rate, data):
    workers = sum(sizes)
    loops = [set(loop) for loop in np.split(np.arange(workers), np.cumsum(sizes)[:-1])]
    found = cost = 0
    for world in product([False, True], repeat=workers):
        bad, chance = set(np.flatnonzero(world)), prod(rate if held else 1 - rate for held in world)
        found += chance * (not any(loop <= bad for loop in loops))
        cost += chance * sum(len(loop) * (7 if loop <= bad else 1) for loop in loops if loop & bad)
    assert loop_model.found_at_rate(sizes, rate) == pytest.approx(found)
    assert sum(loop_model.loop_cost(size, rate, 7) for size in sizes) == pytest.approx(cost)
    count = data.draw(st.integers(0, workers))
    ways = [not any(loop <= set(bad) for loop in loops) for bad in combinations(range(workers), count)]
    assert loop_model.found_with_count(sizes, count) == float(Fraction(sum(ways), len(ways)))


def test_the_formula_holds_for_thousands_of_workers():
    # In loops of two, each attacker must take a loop of its own.
    expected = prod((4000 - 2 * taken) / (4000 - taken) for taken in range(300))
    assert loop_model.found_with_count([2] * 2000, 300) == pytest.approx(expected, rel=1e-9)


def test_the_optimum(simulate):
    assert [loop_model.loop_cost(size, 0.1, 20) / size for size in (2, 3, 4)] == pytest.approx(
        [0.38, 0.29, 0.346], abs=5e-4
    )
    assert loop_model.best_loops(20, 0, 20) == 1
    results = simulate(defense={"name": "cross-learning", "loops": "auto"})
    assert results.runs.loops[0] == 7
    assert results.manifest.first_point["defense"]["relearn"] == "loop"
