from dataclasses import replace
from itertools import combinations, product
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinloop.dml import topology
from twinloop.dml.allocators import ALLOCATORS, ilp
from twinloop.dml.allocators.belief import Belief
from twinloop.dml.allocators.forecast import Forecast
from twinloop.dml.allocators.packing import fullest
from twinloop.dml.defenses.cross_learning import CrossLearning
from twinloop.dml.defenses.undefended import Undefended
from twinloop.dml.jobs import SERVER
from twinloop.errors import RunError


def ring(sizes, risk, budget, cap=3, loops=1, **more):
    holders = topology.pairs(topology.loops(topology.in_loops(range(len(sizes)), loops)))
    return Forecast(np.array(holders), np.array(sizes), np.broadcast_to(risk, len(sizes)), budget, cap, **more)


def subsets(items):
    return [subset for size in range(len(items) + 1) for subset in combinations(items, size)]


def enumerated_waste(forecast, learned):
    """Over every world, every choice of what to verify, and every pair that could be asked to relearn."""
    sizes, count, waste = forecast.sizes.tolist(), len(forecast.risk), 0
    left = forecast.budget - sum(sizes[i] for i in learned)
    for bad in product([False, True], repeat=count):
        flagged = [i for i, (u, v) in enumerate(forecast.holders) if bad[u] != bad[v] and i not in learned]
        verified = max(rows for subset in subsets(flagged) if (rows := sum(sizes[i] for i in subset)) <= left)
        others = sorted(bad)[1:-1]
        again = np.mean([first != second for first, second in combinations(others, 2)])
        repeated = (sum(sizes[i] for i in flagged) - verified) * sum(2 * again**k for k in range(forecast.relearn_cap))
        waste += prod(p if b else 1 - p for p, b in zip(forecast.risk, bad, strict=True)) * (left - verified + repeated)
    return waste


@given(st.lists(st.integers(1, 50), max_size=8), st.integers(0, 200))
def test_the_fullest_subset_is_exact(sizes, capacity):
    best = max(sum(subset) for subset in subsets(sizes) if sum(subset) <= capacity)
    assert sum(sizes[position] for position in fullest(sizes, capacity)) == best


@pytest.mark.parametrize("capacity", [500, 9_000, 19_000])
def test_many_items_fill_the_budget(capacity):
    sizes = np.random.default_rng(0).integers(1, 200, 200).tolist()
    assert sum(sizes[position] for position in fullest(sizes, capacity)) == capacity


@pytest.mark.parametrize(
    ("budget", "rate", "expected"),
    [(8, 0, [0, 0, 8]), (8, 0.1, [2.2, 4.3, 4.5]), (12, 0.2, [2.2, 5.1, 5.6]), (16, 0.35, [1.6, 3.6, 6.9])],
)
def test_reference_values_for_adjacent_sub_datasets_and_one_relearning(budget, rate, expected):
    forecast = ring([1] * 20, rate, budget, cap=1, samples=40_000)
    wastes = forecast.least_waste(np.arange(20) < np.arange(budget + 1)[:, None])
    assert [wastes.min(), wastes[-1], wastes[0]] == pytest.approx(expected, abs=0.08)
    assert forecast.waste(np.arange(20) < 5) == pytest.approx(wastes[5])


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.integers(1, 9), st.floats(0, 0.8)), min_size=4, max_size=6),
    st.floats(0.1, 0.9),
    st.integers(1, 2),
)
def test_the_ilp_equals_brute_force_on_small_cases(workers, share, loops):
    sizes, risk = zip(*workers, strict=True)
    forecast = ring(sizes, risk, int(share * sum(sizes)), loops=loops)
    plans = [plan for plan in subsets(range(len(sizes))) if sum(sizes[i] for i in plan) <= forecast.budget]
    chosen = ilp.Ilp().learn(forecast)
    assert forecast.waste(forecast.plan(chosen)) == pytest.approx(min(enumerated_waste(forecast, p) for p in plans))
    assert forecast.waste(forecast.plan(chosen)) == pytest.approx(enumerated_waste(forecast, chosen))


@pytest.mark.parametrize("loops", [1, 4])
def test_the_programs_variance_counts_dependent_neighbors(loops):
    rng = np.random.default_rng(0)
    forecast = ring(rng.integers(1, 9, 8), rng.uniform(0, 0.9, 8), 9, loops=loops)
    plan, bad = np.arange(8) == 2, rng.random((200_000, 8)) < forecast.risk
    rows = (bad[:, forecast.holders[:, 0]] ^ bad[:, forecast.holders[:, 1]]) @ (forecast.sizes * ~plan)
    assert ilp.spread(forecast, plan) == pytest.approx(rows.std(), rel=0.01)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("count", [20, 100])
def test_on_fresh_samples_the_ilp_beats_fixed_policies_and_riskiest_first(count, seed):
    rng = np.random.default_rng(seed)
    sizes = (rng.lognormal(0, 0.6, count) * 50).astype(int) + 1
    forecast = ring(sizes, rng.beta(1, 6, count), int(sizes.sum() * rng.uniform(0.2, 0.7)))
    fresh = replace(forecast, seed=99)
    waste = {name: fresh.waste(fresh.plan(kind().learn(forecast))) for name, kind in ALLOCATORS.members.items()}
    riskiest = np.argsort(-forecast.flag_chance)
    prefixes = [riskiest[:k] for k in range(0, count, count // 20) if sizes[riskiest[:k]].sum() <= forecast.budget]
    rival = min(*waste.values(), *(fresh.waste(fresh.plan(prefix)) for prefix in prefixes))
    assert waste["ilp"] <= rival * 1.04
    # The program by itself, before any plan near it is judged.
    alone = ilp.solve(forecast, ilp.spread(forecast, fresh.plan([])))
    assert fresh.waste(alone) <= rival * 1.15


@pytest.mark.parametrize("relearn", ["sub-dataset", "loop"])
@pytest.mark.parametrize("allocator", ALLOCATORS.members.values())
def test_measured_waste_agrees_with_the_prediction(scripted, allocator, relearn):
    sizes, wastes = np.random.default_rng(0).integers(5, 30, 12), []
    defense = CrossLearning(threshold=0.5, loops=3, relearn=relearn)
    for seed in range(250):
        bad = np.append(np.random.default_rng(seed).random(12) < 0.2, False)
        terms = {"sizes": sizes, "budget": 0.4, "allocator": allocator(), "assumed_compromise": np.full(12, 0.2)}
        _, (minutes,) = scripted(defense, lambda job, bad=bad: bad[job.worker], 12, seed=seed, **terms)
        spent = sum(entry.rows for entry in minutes.ledger if entry.worker == SERVER)
        assert spent + minutes.idle_rows == int(0.4 * sizes.sum()) >= spent
        wastes.append(minutes.idle_rows + sum(entry.rows for entry in minutes.ledger if entry.purpose == "relearn"))
    error = np.std(wastes) / np.sqrt(len(wastes))
    assert np.mean(wastes) == pytest.approx(minutes.verdict.metrics["predicted_waste_rows"], abs=3.5 * error)


def test_the_belief_follows_the_flags():
    belief = Belief.kept_in({}, np.full(1000, 0.05))
    belief.observe(range(1000), range(320))
    assert belief.risk[0] == pytest.approx(0.2, abs=0.01)


def test_a_wrong_assumption_is_unlearned(scripted):
    terms = {"budget": 0.6, "assumed_compromise": np.zeros(20)}
    _, rounds = scripted(CrossLearning(threshold=0.5), lambda job: job.worker in (3, 9, 14, 17), 20, rounds=6, **terms)
    waste = [m.idle_rows + sum(entry.rows for entry in m.ledger if entry.purpose == "relearn") for m in rounds]
    assert waste[0] >= 80
    assert np.mean(waste[3:]) <= 20


def test_no_defense_can_exceed_the_budget(scripted):
    class Greedy(Undefended):
        def decide(self, round_):
            round_.train(round_.on_server([0, 1, 2], "calibrate"))

    with pytest.raises(RunError, match="30 rows, with 20 left"):
        scripted(Greedy(), lambda job: 0, budget=0.25)


def test_the_node_limit_still_gives_a_plan(monkeypatch):
    monkeypatch.setattr(ilp, "MOST_NODES", 1)
    monkeypatch.setattr(ilp, "GAP", 0)
    forecast = ring([72] * 18 + [71] * 2, 0.2, 575)
    plan = ilp.solve(forecast, 150)
    assert 0 < forecast.sizes @ plan < 575
