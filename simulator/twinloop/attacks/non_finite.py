from math import ceil
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats
from twinloop.attacks.contract import Attack, Sight


class NonFinite(Attack):
    """Send NaN or infinity, as a faulty worker might."""

    name = "non-finite"

    value: Literal["nan", "inf", "-inf"] = "nan"
    """What to send."""
    fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of the update's coordinates that hold it, rounded up. The others are true."""

    def poison_results(self, sight: Sight) -> Floats:
        sent = sight.own.copy()
        for update, seed in zip(sent, sight.seeds, strict=True):
            spoiled = np.random.default_rng(seed).permutation(len(update))[: ceil(self.fraction * len(update))]
            update[spoiled] = float(self.value)
        return sent
