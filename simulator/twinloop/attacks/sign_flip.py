from typing import Annotated

from pydantic import Field

from twinloop.arrays import Floats
from twinloop.attacks.contract import Attack, Sight


class SignFlip(Attack):
    """Train honestly, and send the opposite update.

    −scale · x, where x is the attacker's own update.
    """

    name = "sign-flip"

    scale: Annotated[float, Field(gt=0)] = 1.0
    """How many times as long as the true update."""

    def poison_results(self, sight: Sight) -> Floats:
        return -self.scale * sight.own
