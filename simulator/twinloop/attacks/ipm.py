from typing import Annotated, Literal

from twinloop.arrays import Floats
from twinloop.attacks.contract import Attack, Sight
from twinloop.attacks.tuning import number_or, strongest


class Ipm(Attack):
    """Inner product manipulation: turn the aggregate against the honest direction.

    −ε·μ, where μ is the honest updates' mean (Xie et al., 2019). A small ε passes Krum; one above (n − m) / m reverses
    the mean.
    """

    name = "ipm"

    epsilon: Annotated[float | Literal["tuned"], number_or("tuned")] = 2.0
    """ε: a number, or `tuned` for the worst against the aggregator, in each round."""

    def poison_results(self, sight: Sight) -> Floats:
        def craft(epsilon: float) -> Floats:
            return -epsilon * sight.mean

        return strongest(sight, craft) if self.epsilon == "tuned" else craft(self.epsilon)
