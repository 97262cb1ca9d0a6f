from twinloop.arrays import Floats
from twinloop.attacks.perturbation import Perturbation
from twinloop.geometry import lengths


class MinSum(Perturbation):
    """Go as far from the honest mean as can be, with a sum of squared distances that an honest update also has.

    x = μ + γ·p, with the largest γ for which Σᵢ ‖x − xᵢ‖² ≤ maxⱼ Σᵢ ‖xⱼ − xᵢ‖² (Shejwalkar and Houmansadr, 2021).
    The paper searches for γ. The sum depends on ‖x − μ‖ alone, so here ‖γ·p‖ = maxⱼ ‖xⱼ − μ‖.
    """

    name = "min-sum"

    def reach(self, centered: Floats, direction: Floats) -> float:
        return float(lengths(centered).max())
