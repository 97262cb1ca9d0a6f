from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.aggregators.contract import PreAggregator, View
from twinloop.arrays import Floats, Ints
from twinloop.geometry import lengths


def shrinkage(norms: Floats, radius: float | None) -> Floats:
    """min(1, radius / norm). With no radius, the lower median of the norms, which a minority cannot raise at will."""
    limit = np.sort(norms)[(len(norms) - 1) // 2] if radius is None else radius
    factors: Floats = np.divide(limit, norms, out=np.ones_like(norms), where=norms > limit)
    return factors


class Clipping(PreAggregator):
    """Shorten every update that is longer than a radius.

    xᵢ ← xᵢ · min(1, radius / ‖xᵢ‖) (Sun et al., 2019).
    """

    name = "clipping"

    radius: Annotated[float, Field(gt=0)] | None = None
    """The paper fixes it. No one number suits all models, so by default it is each round's median length."""

    def transform(self, updates: Floats, view: View) -> tuple[Floats, Ints]:
        factors = shrinkage(lengths(updates), self.radius).astype(updates.dtype)
        for row in np.flatnonzero(factors != 1):
            updates[row] *= factors[row]
        return updates, view.sizes
