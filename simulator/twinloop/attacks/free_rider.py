from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats
from twinloop.attacks.contract import Attack, Sight


class FreeRider(Attack):
    """Contribute nothing: hand the model back as it came.

    The update is 0, or noise as a disguise (Fraboni et al., 2021). Here the noise is N(0, (disguise · σ)²), where σ
    is each coordinate's standard deviation over the honest updates.
    """

    name = "free-rider"

    disguise: Annotated[float, Field(ge=0)] = 0.0
    """The noise, in units of the honest updates' spread."""

    def poison_results(self, sight: Sight) -> Floats:
        return self.disguise * sight.deviation * sight.noise() if self.disguise else np.zeros_like(sight.own)
