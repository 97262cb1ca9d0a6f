"""Statistics of each coordinate's sorted values."""

from collections.abc import Callable

import numpy as np

from twinloop.arrays import Floats

BLOCK_VALUES = 100_000
"""Values sorted at a time: few enough to stay in cache."""


def by_coordinate(updates: Floats, statistic: Callable[[Floats], Floats]) -> Floats:
    """(parameters,). `statistic` gets (coordinates, n), with each row in rising order, and gives (coordinates,)."""
    count, parameters = updates.shape
    width = BLOCK_VALUES // count + 1
    result = np.empty(parameters, updates.dtype)
    for first in range(0, parameters, width):
        # NumPy's vectorized sort of contiguous rows is several times faster than its selection.
        ranked = updates[:, first : first + width].T.copy()
        ranked.sort(axis=1)
        result[first : first + width] = statistic(ranked)
    return result


def trimmed(ranked: Floats, cut: int) -> Floats:
    """Each row's mean without its first and last `cut` values."""
    kept = ranked.shape[1] - 2 * cut
    means: Floats = ranked[:, cut : cut + kept] @ np.full(kept, 1 / kept, ranked.dtype)
    return means


def middle(ranked: Floats) -> Floats:
    return trimmed(ranked, (ranked.shape[1] - 1) // 2)
