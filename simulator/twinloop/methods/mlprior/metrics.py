"""How early a ranking finds the errors."""

import numpy as np
from numpy.typing import ArrayLike

from twinloop.arrays import Bools, Floats, Ints
from twinloop.streams import stream


def order(scores: ArrayLike, seed: int = 0) -> Ints:
    """Positions from the highest score down. Ties fall at random, since a file is often sorted by class."""
    values = np.asarray(scores, np.float64)
    return np.lexsort((stream(seed, "ties").permutation(len(values)), -values))


def apfd(scores: ArrayLike, wrong: ArrayLike, seed: int = 0) -> float:
    """The average percentage of faults detected: 1 − Σ ranks / (n m) + 1 / (2 n), for m errors in n rows.

    Ranks start at 1. A random order gives 0.5, and a perfect one 1 − m / (2 n). With no error, it is NaN.
    """
    ranked = np.asarray(wrong, bool)[order(scores, seed)]
    if not ranked.any():
        return float("nan")
    return float(1 - ((np.flatnonzero(ranked) + 1).mean() - 0.5) / len(ranked))


def found(scores: Floats, wrong: Bools, percents: Ints, seed: int = 0) -> Floats:
    """The share of the errors that lie in each top percentage of the rows."""
    counts = np.concatenate([[0], np.cumsum(wrong[order(scores, seed)])])
    shares: Floats = counts[percents * len(wrong) // 100] / (counts[-1] or np.nan)
    return shares
