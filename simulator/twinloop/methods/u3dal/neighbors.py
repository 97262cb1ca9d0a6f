"""Diversity: how far a point is from the labeled ones. The paper gives no formula, so this one is ours."""

import numpy as np

from twinloop.arrays import Floats, Ints

MOST_REFERENCE_ROWS = 1000


class Distances:
    """Squared Euclidean distances to fixed rows."""

    def __init__(self, rows: Floats) -> None:
        # Far from the origin, ‖a‖² − 2a·b + ‖b‖² would lose its digits.
        self._center = rows.mean(axis=0, dtype=np.float64)
        self._rows = (rows - self._center).astype(np.float32)
        self._norms = np.einsum("ij,ij->i", self._rows, self._rows)

    def __call__(self, x: Floats) -> Floats:
        """(len(x), rows)"""
        centered = (x - self._center).astype(np.float32)
        squares: Floats = (-2 * centered) @ self._rows.T
        squares += self._norms
        squares += np.einsum("ij,ij->i", centered, centered)[:, None]
        return np.maximum(squares, 0, out=squares)


class Neighborhood:
    """The labeled points in an embedding.

    The first `reference` of them set the scale of diversity. They are the initial set: the queried points would not
    do, since they were picked for being unusual.
    """

    def __init__(self, embedding: Floats, count: int, reference: int) -> None:
        self._distances = Distances(embedding)
        self._count = min(count, len(embedding) - 1)
        sample = embedding[: reference : -(-reference // MOST_REFERENCE_ROWS)]
        # A labeled point's nearest neighbor is itself.
        others = np.sort(self._nearest(sample, self._count + 1)[0], axis=1)[:, 1:]
        self._levels, ties = np.unique(others.mean(axis=1, dtype=np.float64), return_counts=True)
        self._shares = (np.cumsum(ties) - (ties - 1) / 2) / (len(sample) + 1)

    def __call__(self, x: Floats) -> tuple[Floats, Ints]:
        """Each point's diversity, and the positions of its nearest labeled points.

        Diversity is the share of reference points whose mean distance to their neighbors is below this point's.
        Past the farthest of them it goes on rising toward 1, so that outliers keep their order.
        """
        lengths, nearest = self._nearest(x, self._count)
        mean = lengths.mean(axis=1, dtype=np.float64)
        diversity = np.interp(mean, self._levels, self._shares)
        beyond = mean > self._levels[-1]
        diversity[beyond] = 1 - (1 - self._shares[-1]) * self._levels[-1] / mean[beyond]
        return diversity, nearest

    def _nearest(self, x: Floats, count: int) -> tuple[Floats, Ints]:
        squares = self._distances(x)
        nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
        return np.sqrt(np.take_along_axis(squares, nearest, axis=1)), nearest
