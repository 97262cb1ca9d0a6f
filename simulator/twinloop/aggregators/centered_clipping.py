from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.aggregators.clipping import shrinkage
from twinloop.aggregators.contract import Aggregator, View
from twinloop.arrays import Floats
from twinloop.geometry import combine, distances_to, lengths


class CenteredClipping(Aggregator):
    """Move from the last round's result toward each update, by no more than a radius.

    v ← v + (1/n)·Σ (xᵢ − v)·min(1, radius / ‖xᵢ − v‖), from v = 0 in the first round (Karimireddy et al., 2021).
    """

    name = "centered-clipping"

    radius: Annotated[float, Field(gt=0)] | None = None
    """τ. The paper fixes it. No one number suits all models, so by default it is the median of ‖xᵢ − v‖."""
    iterations: Annotated[int, Field(ge=1)] = 1
    """Steps per round."""

    def aggregate(self, updates: Floats, view: View) -> Floats:
        norms = lengths(updates)
        center: Floats = view.memory.get("center", np.zeros_like(updates[0]))
        for _ in range(self.iterations):
            weights = shrinkage(distances_to(center, updates, norms), self.radius) / len(updates)
            center = float(1 - weights.sum()) * center + combine(weights, updates)
        view.memory["center"] = center
        return center
