from typing import Annotated

from pydantic import Field

from twinloop.arrays import Floats
from twinloop.attacks.contract import Attack, Sight


class Gaussian(Attack):
    """Send noise in place of the update.

    N(0, std²) in every coordinate, drawn anew for each sub-dataset (Blanchard et al., 2017).
    """

    name = "gaussian"

    std: Annotated[float, Field(ge=0)] = 200.0
    """The noise's standard deviation."""

    def poison_results(self, sight: Sight) -> Floats:
        return self.std * sight.noise()
