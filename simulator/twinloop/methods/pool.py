"""Calibration: one or more opinions of each row's class become probabilities that held-out rows bear out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from twinloop.arrays import Floats, Ints

FLOOR = 1e-5
"""Keeps the logarithm finite for a model that is certain, as trees and neighbors often are."""


@dataclass(frozen=True, eq=False)
class Pool:
    """Pr(c) ∝ exp(b_c + Σ_m u_m log p_mc + v_m p_mc), over opinions m.

    No u or v is negative, so an opinion may be ignored but is never reversed.
    """

    weights: Floats
    """(2 × opinions,) every u, then every v."""
    bias: Floats
    """(classes,)"""

    @classmethod
    def fit(cls, opinions: Sequence[Floats], y: Ints, trust: Sequence[float]) -> Pool:
        """Each opinion is (rows, classes). A standard normal prior holds u to `trust`, and v and b to 0."""
        features = _features(opinions)
        count, rows, classes = features.shape
        prior = np.concatenate([trust, np.zeros(len(trust) + classes)])
        truth = np.eye(classes)[y]

        def loss(point: Floats) -> tuple[float, Floats]:
            logs = log_softmax(np.tensordot(point[:count], features, 1) + point[count:], axis=1)
            excess, moved = np.exp(logs) - truth, point - prior
            slope = np.concatenate([np.tensordot(features, excess, 2), excess.sum(axis=0)]) + moved
            return float(moved @ moved / 2 - np.vdot(logs, truth)) / rows, slope / rows

        bounds = [(0, np.inf)] * count + [(-np.inf, np.inf)] * classes
        best = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(best[:count], best[count:])

    def __call__(self, opinions: Sequence[Floats]) -> Floats:
        pooled: Floats = softmax(np.tensordot(self.weights, _features(opinions), 1) + self.bias, axis=1)
        return pooled


def _features(opinions: Sequence[Floats]) -> Floats:
    stacked = np.array(opinions, np.float64)
    return np.concatenate([np.log(stacked + FLOOR), stacked])
