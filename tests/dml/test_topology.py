import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from twinloop.dml import topology


@given(st.integers(2, 60), st.data())
def test_each_sub_dataset_has_two_holders_and_each_worker_two_sub_datasets(workers, data):
    loops = data.draw(st.integers(1, workers // 2))
    regular = topology.in_loops(data.draw(st.permutations(range(workers))), loops)
    for graph in (regular, topology.at_random(workers, np.random.default_rng(loops))):
        holders = topology.holders(graph)
        assert list(holders) == list(range(workers))
        assert dict(graph.degree) == dict.fromkeys(range(workers), 2)
        assert nx.number_of_selfloops(graph) == 0
        for loop in topology.loops(graph):
            assert all(holders[one][1] == holders[other][0] for one, other in zip(loop, np.roll(loop, -1), strict=True))
    sizes = [len(component) for component in nx.connected_components(regular)]
    assert len(sizes) == loops
    assert max(sizes) - min(sizes) <= 1
