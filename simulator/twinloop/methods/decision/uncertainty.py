"""What follows from the distribution of an ensemble's scores. `scores` is always (members, rows, classes)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincc, expit, ndtr

from twinloop.arrays import Floats

LEAST_VARIANCE = 1e-6
"""Of a Gaussian, which would otherwise collapse on the scores that are exactly 0 or 1."""


def minimum_prediction_deviation(scores: ArrayLike) -> Floats:
    """min over classes c of √ mean_b ½ ‖p_b − e_c‖², for each row.

    With two classes that is the minimum over c ∈ {0, 1} of √ mean_b (p_b − c)², and (members, rows) of the scores for
    one class will do. It is 0 for members that are sure and agree, 0.5 if all say ½, and 0.707 if they are sure and
    evenly split.
    """
    p = np.asarray(scores, np.float64)
    p = p if p.ndim == 3 else np.stack([1 - p, p], axis=-1)
    squares = np.square(p).sum(axis=-1).mean(axis=0) - 2 * p.mean(axis=0).max(axis=-1) + 1
    deviation: Floats = np.sqrt(np.maximum(squares / 2, 0))
    return deviation


def class_shares(scores: Floats, harmful: int, threshold: float, distribution: str) -> Floats:
    """(rows, classes): Pr(class), as the share of the scores' distribution in which the class wins.

    With two classes, the harmful one wins beyond the threshold t. With more, its score is first multiplied by
    (1 − t) / t, and a class wins where it has over half of its own and its best rival's scores.
    """
    beyond = {"empirical": _empirical, "beta": _beta, "mixture": _mixture}[distribution]
    if (classes := scores.shape[2]) == 2:
        share = beyond(scores[..., harmful].astype(np.float64), threshold)
        return np.column_stack([share, 1 - share] if harmful == 0 else [1 - share, share])
    weighted = scores * np.where(np.arange(classes) == harmful, (1 - threshold) / threshold, 1)
    second, best = np.moveaxis(np.partition(weighted, -2, axis=2)[..., -2:], 2, 0)
    own_scores = np.moveaxis(weighted, 2, 0)
    shares = np.column_stack([beyond(own / (own + np.where(own == best, second, best)), 0.5) for own in own_scores])
    # A fitted distribution can leave every class a vanishing share.
    shares += 1e-12 * scores.mean(axis=0)
    normalized: Floats = shares / shares.sum(axis=1, keepdims=True)
    return normalized


def _empirical(p: Floats, threshold: float) -> Floats:
    """A score on the threshold counts half for each side. Scores come in single precision."""
    share: Floats = (np.sign(p.astype(np.float32) - np.float32(threshold)).mean(axis=0, dtype=np.float64) + 1) / 2
    return share


def _beta(p: Floats, threshold: float) -> Floats:
    """By the method of moments, since the likelihood is undefined for scores of 0 or 1."""
    mean, variance, share = p.mean(axis=0), p.var(axis=0), _empirical(p, threshold)
    mean, variance = mean[spread := variance > 1e-12], variance[spread]
    concentration = np.maximum(mean * (1 - mean) / variance - 1, 1e-6)
    share[spread] = betaincc(mean * concentration, (1 - mean) * concentration, threshold)
    return share


def _mixture(p: Floats, threshold: float) -> Floats:
    """Two Gaussians per row, by 30 steps of expectation-maximization from a cut at the mean."""
    upper = (np.sign(p - p.mean(axis=0)) + 1) / 2
    for _ in range(30):
        membership = np.stack([1 - upper, upper])
        counts = membership.sum(axis=1, keepdims=True) + 1e-12
        means = (membership * p).sum(axis=1, keepdims=True) / counts
        squares = np.square(p - means)
        variances = (membership * squares).sum(axis=1, keepdims=True) / counts + LEAST_VARIANCE
        logs = np.log(counts / np.sqrt(variances)) - squares / (2 * variances)
        upper = expit(logs[1] - logs[0])
    share: Floats = (counts * ndtr((means - threshold) / np.sqrt(variances))).sum(axis=(0, 1)) / counts.sum(axis=(0, 1))
    return share
