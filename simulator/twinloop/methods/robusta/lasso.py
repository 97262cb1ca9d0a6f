"""The lasso, and stability selection on top of it. Both see the features as the attacker does, scaled to [0, 1]."""

from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.streams import stream

HALVES = 24
WEAKNESS = 0.5
"""In each half, a feature's penalty is divided by a random number between this and 1."""


@dataclass(frozen=True)
class Regression:
    """Least squares from the features to the one-hot classes, reduced to its moments."""

    gram: Floats
    """(features, features)"""
    target: Floats
    """(features, classes)"""

    @classmethod
    def of(cls, x: Floats, y: Ints) -> Regression:
        x = x - x.mean(axis=0)
        return cls(x.T @ x / len(x), x.T @ (y[:, None] == np.unique(y)).astype(x.dtype) / len(x))

    def solve(self, penalty: float | Floats, iterations: int = 300) -> Floats:
        """(features,) The norms of the rows of the W that minimizes ‖Y − XW‖² / 2n + Σ_j penalty_j ‖W_j‖.

        By FISTA on the moments, at a cost that does not grow with the rows. scikit-learn's solver for several
        outputs takes no Gram matrix.
        """
        # These row sums bound the curvature, and give a feature of little variance a step long enough to converge.
        spread = np.sqrt(self.gram.diagonal()) + 1e-6
        step = 1 / (np.abs(self.gram) @ (1 / spread) * spread + 1e-12)
        threshold = (step * penalty).astype(step.dtype)
        weights = ahead = np.zeros_like(self.target)
        for iteration in range(iterations):
            active = np.flatnonzero(ahead.any(axis=1))
            moved = ahead + step[:, None] * (self.target - self.gram[active].T @ ahead[active])
            norms = np.linalg.norm(moved, axis=1)
            moved *= (np.maximum(norms - threshold, 0) / (norms + 1e-30))[:, None]
            weights, ahead = moved, moved + iteration / (iteration + 3) * (moved - weights)
        strength: Floats = np.linalg.norm(weights, axis=1)
        return strength

    def penalty_for(self, size: int) -> float:
        """About the highest penalty that leaves `size` features."""
        high = float(np.linalg.norm(self.target, axis=1).max())
        low = high * 1e-4
        for _ in range(10):
            middle = (low * high) ** 0.5
            low, high = (middle, high) if np.count_nonzero(self.solve(middle)) >= size else (low, middle)
        return low


def lasso(x: Floats, y: Ints, size: int, seed: int) -> Ints:
    """The features that a lasso keeps. With many classes it is a group lasso, which keeps a feature for all or none."""
    regression = Regression.of(x, y)
    return np.argsort(-regression.solve(regression.penalty_for(size)), kind="stable")[:size]


def stable(x: Floats, y: Ints, size: int, seed: int) -> Ints:
    """Stability selection (Meinshausen and Bühlmann, 2010): what a randomized lasso keeps most often, over halves."""
    penalty, rng = Regression.of(x, y).penalty_for(size), stream(seed, "stable")
    strengths = []
    for _ in range(HALVES):
        half = rng.permutation(len(x))[: len(x) // 2]
        strengths.append(Regression.of(x[half], y[half]).solve(penalty / rng.uniform(WEAKNESS, 1, x.shape[1])))
    return np.lexsort((-np.sum(strengths, axis=0), -np.count_nonzero(strengths, axis=0)))[:size]
