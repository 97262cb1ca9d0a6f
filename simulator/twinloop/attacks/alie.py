from statistics import NormalDist
from typing import Annotated, Literal

from twinloop.arrays import Floats
from twinloop.attacks.contract import Attack, Sight
from twinloop.attacks.tuning import number_or, strongest


class Alie(Attack):
    """A little is enough: shift every coordinate by a few standard deviations, too few to stand out.

    μ + z·σ, from the honest updates' mean and standard deviation (Baruch et al., 2019). For m attackers among n, the
    paper takes z = Φ⁻¹((n − m − s) / (n − m)), with s = ⌊n/2 + 1⌋ − m. That is 0 at n = 10 and m = 2, which is no
    attack, so it is not the default.
    """

    name = "alie"

    z: Annotated[float | Literal["paper", "tuned"], number_or("paper or tuned")] = 1.5
    """A number; `paper` for the paper's formula; or `tuned` for the worst against the aggregator, in each round."""

    def poison_results(self, sight: Sight) -> Floats:
        def craft(z: float) -> Floats:
            return sight.mean + z * sight.deviation

        if self.z == "tuned":
            return strongest(sight, craft)
        return craft(paper_z(sight.count, len(sight.own)) if self.z == "paper" else self.z)


def paper_z(count: int, attackers: int) -> float:
    """The formula has no value for a majority, which gets that of the largest minority."""
    attackers = min(attackers, count // 2)
    honest, supporters = count - attackers, count // 2 + 1 - attackers
    return NormalDist().inv_cdf((honest - supporters) / honest) if honest > supporters else 0.0
