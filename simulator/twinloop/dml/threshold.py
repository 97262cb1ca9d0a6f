"""The distance between two results, and how much of it seeds alone explain."""

from itertools import combinations
from math import inf, isfinite

import numpy as np

from twinloop.arrays import Floats


def distance(first: Floats, second: Floats) -> float:
    """Euclidean; infinite if either result is not finite."""
    gap = float(np.linalg.norm(np.subtract(first, second, dtype=np.float64)))
    return gap if isfinite(gap) else inf


def seed_noise(updates: Floats) -> float:
    """The mean distance between trainings that differ only in their seed."""
    return float(np.mean([distance(first, second) for first, second in combinations(updates, 2)]))


def same_bits(first: Floats, second: Floats) -> bool:
    return first.tobytes() == second.tobytes()
