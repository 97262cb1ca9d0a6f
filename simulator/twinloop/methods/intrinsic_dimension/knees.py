"""An estimate, and two ways of reading one from a curve of errors at latent sizes 0, 1, 2 and so on."""

from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats

NEGLIGIBLE = 1e-4
"""A gain below this share of the data's variance counts as this much, since training is no more exact."""
CLEAR = 2.5
"""The least sharpness of a knee in a trained network's curve."""


@dataclass(frozen=True)
class Estimate:
    dimension: int
    basis: str
    """What the dimension rests on: 'linear knee', 'local knee', 'knee', 'chord', 'neighbors' or 'no knee'."""
    errors: Floats
    """Held-out mean squared error at latent sizes 0, 1, 2 and so on."""

    @property
    def has_knee(self) -> bool:
        return self.basis not in ("neighbors", "no knee")

    @property
    def sharpness(self) -> float | None:
        values = sharpness(self.errors)
        return float(values[self.dimension - 1]) if self.has_knee and self.dimension <= len(values) else None


def sharpness(errors: Floats) -> Floats:
    """For sizes 1, 2 and so on up to the last but one: the size's gain, over the largest gain of any later size."""
    gains: Floats = np.maximum(-np.diff(errors), NEGLIGIBLE * errors[0])
    later: Floats = np.maximum.accumulate(gains[::-1])[::-1]
    return gains[:-1] / later[1:]


def sharpest_knee(errors: Floats, features: int) -> Estimate:
    values = sharpness(errors)
    # A network's last few sizes are hardly trained, so a curve that was cut short ends in a false knee.
    values = values[: 3 * (len(errors) - 1) // 4 if len(errors) <= features else None]
    if not (values >= CLEAR).any():
        return Estimate(features, "no knee", errors)
    return Estimate(int(values.argmax()) + 1, "knee", errors)


def chord_knee(errors: Floats) -> Estimate:
    """The size that lies furthest below the chord from size 1 to the last, which is the usual reading of 'knee'.

    That is the last size whose gain is above the mean gain, so it misses weak directions, and it always finds one.
    """
    below = np.linspace(errors[1], errors[-1], len(errors) - 1) - errors[1:]
    return Estimate(int(below.argmax()) + 1, "chord", errors)
