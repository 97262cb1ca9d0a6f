"""Who holds what. Workers are nodes, and each has one edge out, to its twin; sub-datasets lie on the edges.

Every worker has two edges, so the graph is a set of loops. Edges have a direction so that the two workers of the
shortest loop can share both of theirs.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import networkx as nx

type Topology = nx.DiGraph[int]
Pair = tuple[int, int]


def loop_sizes(workers: int, loops: int) -> list[int]:
    """Near-equal sizes, the larger first."""
    return [workers // loops + (loop < workers % loops) for loop in range(loops)]


def in_loops(order: Sequence[int], loops: int) -> Topology:
    """Cut `order` into loops."""
    groups = np.split(np.array(order), np.cumsum(loop_sizes(len(order), loops))[:-1])
    return _following(order, np.concatenate([np.roll(group, -1) for group in groups]).tolist())


def at_random(workers: Sequence[int], rng: np.random.Generator) -> Topology:
    """Worker i is followed by worker π(i), for a uniformly random derangement π."""
    while ((following := rng.permutation(workers)) == workers).any():
        continue
    return _following(workers, following.tolist())


def _following(workers: Sequence[int], following: Sequence[int]) -> Topology:
    import networkx as nx

    graph: Topology = nx.DiGraph()
    graph.add_edges_from(zip(workers, following, strict=True))
    return graph


def loops(graph: Topology) -> list[list[int]]:
    """Each loop's workers, in the order of a walk around it."""
    following, walks = dict(list(graph.edges)), []
    while following:
        walks.append([next(iter(following))])
        while (worker := following.pop(walks[-1][-1])) in following:
            walks[-1].append(worker)
    return walks


def pairs(walks: Sequence[Sequence[int]]) -> list[Pair]:
    """The edges of these loops, in order."""
    return [(walk[step - 1], walk[step % len(walk)]) for walk in walks for step in range(1, len(walk) + 1)]
