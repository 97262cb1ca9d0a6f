"""Choosing an attack's strength against the aggregator that it faces (Allouah et al., 2023)."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from twinloop.arrays import Floats
from twinloop.attacks.contract import Sight
from twinloop.geometry import length

POWERS = range(-4, 8)
"""The strengths that are tried first are 2 to these powers."""


def number_or(words: str) -> WrapValidator:
    """One error that names all choices, in place of one for each member of the union."""

    def validate(given: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(given)
        except ValidationError:
            raise ValueError(f"Give a number, or {words}") from None

    return WrapValidator(validate)


def strongest(sight: Sight, craft: Callable[[float], Floats]) -> Floats:
    """`craft(strength)` at the strength that takes the aggregate farthest from the honest mean; the least of equals."""

    @cache
    def harm(power: float) -> float:
        return float(np.nan_to_num(length(sight.aggregate(craft(2.0**power)) - sight.mean), nan=np.inf))

    best: float = max(POWERS, key=harm)
    for step in (1 / 2, 1 / 4, 1 / 8):
        best = max((power for power in (best - step, best, best + step) if POWERS[0] <= power <= POWERS[-1]), key=harm)
    return craft(2.0**best)
