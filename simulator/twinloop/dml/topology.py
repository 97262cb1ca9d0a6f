"""Who holds what. Workers are nodes, and each sub-dataset is an edge between its two holders.

Every worker holds two sub-datasets, so the graph is a set of loops. It is a multigraph because the two workers of
the shortest loop share both of theirs.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import networkx as nx
import numpy as np

Topology: TypeAlias = "nx.MultiGraph[int]"


def loop_sizes(workers: int, loops: int) -> list[int]:
    """Near-equal sizes, the larger first."""
    return [workers // loops + (loop < workers % loops) for loop in range(loops)]


def from_holders(holders: Iterable[tuple[int, int, int]]) -> Topology:
    """From (worker, worker, sub-dataset)."""
    graph: Topology = nx.MultiGraph()
    for first, second, sub_dataset in holders:
        graph.add_edge(first, second, key=sub_dataset, holders=(first, second))
    return graph


def in_loops(order: Sequence[int], loops: int) -> Topology:
    """Cut `order` into loops. Sub-dataset i goes to worker i and to the next worker in its loop."""
    groups = np.split(np.array(order), np.cumsum(loop_sizes(len(order), loops))[:-1])
    pairs = (pair for group in groups for pair in zip(group.tolist(), np.roll(group, -1).tolist(), strict=True))
    return from_holders((worker, following, worker) for worker, following in pairs)


def at_random(workers: int, rng: np.random.Generator) -> Topology:
    """Sub-dataset i goes to worker i and to worker π(i), for a uniformly random derangement π."""
    while ((following := rng.permutation(workers)) == np.arange(workers)).any():
        continue
    return from_holders((worker, other, worker) for worker, other in enumerate(following.tolist()))


def holders(graph: Topology) -> dict[int, tuple[int, int]]:
    """Each sub-dataset's two workers, in sub-dataset order."""
    return dict(sorted((key, data["holders"]) for _, _, key, data in graph.edges(keys=True, data=True)))


def loops(graph: Topology) -> list[list[int]]:
    """Each loop's sub-datasets in the order of a walk around it. Sub-dataset i is also worker i's own."""
    following = {sub_dataset: pair[1] for sub_dataset, pair in holders(graph).items()}
    walks = []
    for component in sorted(nx.connected_components(graph), key=min):
        walks.append([min(component)])
        while len(walks[-1]) < len(component):
            walks[-1].append(following[walks[-1][-1]])
    return walks
