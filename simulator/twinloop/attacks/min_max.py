import numpy as np

from twinloop.arrays import Floats
from twinloop.attacks.perturbation import Perturbation
from twinloop.geometry import lengths, squared_distances


class MinMax(Perturbation):
    """Go as far from the honest mean as can be, yet no farther from any honest update than two of them lie apart.

    x = μ + γ·p, with the largest γ for which maxᵢ ‖x − xᵢ‖ ≤ maxᵢⱼ ‖xᵢ − xⱼ‖ (Shejwalkar and Houmansadr, 2021).
    The paper searches for γ; here it is the least root of one quadratic per honest update.
    """

    name = "min-max"

    def reach(self, centered: Floats, direction: Floats) -> float:
        along = centered @ direction
        slack = np.maximum(squared_distances(centered).max() - lengths(centered) ** 2, 0)
        return float(np.min(along + np.sqrt(along**2 + slack)))
