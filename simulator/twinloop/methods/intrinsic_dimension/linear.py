"""The linear autoencoder in closed form, which is PCA, and the point at which its spectrum meets the noise."""

from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats

ROUNDING = 1e-12
"""A variance below this share of the largest is rounding error."""
CLIFF = 16
"""The fall in variance that marks a knee where the noise is not the same in all directions."""
LONG_FLOOR = 10
"""A floor needs no cliff if it has so many directions, and two more for each one above it."""
SAME_UNIT = 4
"""Columns whose ranges are within this factor are taken to share a unit. Alone, they make no cliff."""


@dataclass(frozen=True)
class Pca:
    mean: Floats
    directions: Floats
    """(features, components)"""
    variances: Floats
    """Falling, and one for each direction that so many rows could span."""
    rows: int

    @classmethod
    def fit(cls, x: Floats) -> Pca:
        mean = x.mean(axis=0)
        centered = x - mean
        if len(x) > x.shape[1]:
            squares, directions = (part[..., ::-1] for part in np.linalg.eigh(centered.T @ centered))
        else:
            _, singular, across = np.linalg.svd(centered, full_matrices=False)
            squares, directions = singular[:-1] ** 2, across[:-1].T
        return cls(mean, directions, np.maximum(squares, 0) / (len(x) - 1), len(x))

    def codes(self, x: Floats, size: int | None = None) -> Floats:
        codes: Floats = (x - self.mean) @ self.directions[:, :size]
        return codes

    def errors(self, x: Floats) -> Floats:
        """The mean squared error of reconstructing `x`, at latent sizes 0, 1, 2 and so on."""
        gains = np.square(self.codes(x)).mean(axis=0)
        left = np.square(x - self.mean).sum(axis=1).mean() - np.r_[0, gains.cumsum()]
        errors: Floats = np.maximum(left, 0) / x.shape[1]
        return errors

    @property
    def rank(self) -> int:
        return int((self.variances > ROUNDING * self.variances[0]).sum())

    def above_noise(self) -> int:
        """How many components are left once the longest tail that white noise could have made is cut off.

        The largest eigenvalue of an m × n block of noise is at most (√m + √n)² / max(m, n) times the mean one, plus
        a Tracy-Widom fluctuation (Johnstone, 2001), of which we allow four scale units.
        """
        variances = self.variances[: self.rank]
        sizes = np.arange(len(variances))
        short, long = len(variances) - sizes, max(self.rows - 1, len(self.mean)) - sizes
        root = np.sqrt(short) + np.sqrt(long)
        edge = (root**2 + 4 * root * np.cbrt(short**-0.5 + long**-0.5)) / long
        return int(np.argmax(variances <= edge * variances[::-1].cumsum()[::-1] / short))

    def knee(self) -> int | None:
        """The last size after which the variance falls off a cliff: to nothing, to a flat floor, or at least far.

        Any spectrum ends in a flat tail of one, so the shorter the floor, the higher its cliff must be.
        """
        rank, signal = self.rank, self.above_noise()
        # Noisy data may have a few empty directions too, from constant or derived columns.
        is_sheer = self.variances[rank - 1] > CLIFF * ROUNDING * self.variances[0]
        if is_sheer and len(self.variances) - rank >= rank - signal:
            return rank
        sizes = np.arange(1, rank)
        tails = rank - sizes
        needed = np.where(sizes == signal, 1.3 + 64 / tails**2, np.maximum(64 / tails, CLIFF))
        is_cliff = self.variances[: rank - 1] >= needed * self.variances[1:rank]
        if is_cliff.any():
            return int(sizes[is_cliff][-1])
        if signal <= (rank - LONG_FLOOR) / 3 and self.variances[0] >= CLIFF * self.variances[signal]:
            return signal
        return rank if rank < len(self.variances) else None

    def ledge(self) -> int | None:
        """A lesser knee: a threefold fall in the midst of a long spectrum, where chance makes none.

        Falls after the first two components are left out, since a common factor such as brightness makes one.
        """
        variances = self.variances[2 : max(self.rank - LONG_FLOOR, 0)]
        falls = variances[:-1] / variances[1:]
        return int(falls.argmax()) + 3 if (falls >= 3).any() else None


def common_unit(x: Floats) -> Floats:
    """`x` itself if its columns seem to share a unit, and else each column divided by its range.

    They seem to if their ranges are alike, or if a quarter of the directions hold noise of one size.
    """
    ranges = np.ptp(x, axis=0)
    if ranges.max() <= SAME_UNIT * ranges[ranges > 0].min():
        return x
    pca = Pca.fit(x)
    if pca.rank - pca.above_noise() >= max(len(pca.variances) / 4, 3):
        return x
    return x / np.where(ranges > 0, ranges, 1)
