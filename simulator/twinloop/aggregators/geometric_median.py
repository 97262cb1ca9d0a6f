from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.aggregators.contract import Aggregator, View
from twinloop.arrays import Floats
from twinloop.geometry import combine, distances_to, length, lengths

TOLERANCE = 1e-5
"""The search ends when the mean of the unit vectors toward the updates is this short."""


class GeometricMedian(Aggregator):
    """The point with the least sum of distances to the updates.

    Smoothed Weiszfeld steps from z = 0: z ← Σ βᵢ·xᵢ / Σ βᵢ, with βᵢ = 1 / max(smoothing, ‖xᵢ − z‖)
    (Pillutla et al., 2022). The paper takes three steps; by default these go on until they converge.
    """

    name = "geometric-median"

    iterations: Annotated[int, Field(ge=1)] = 100
    """The most steps to take."""
    smoothing: Annotated[float, Field(gt=0)] = 1e-6
    """A shorter distance counts as this one."""

    def aggregate(self, updates: Floats, view: View) -> Floats:
        norms, point = lengths(updates), np.zeros(updates.shape[1], updates.dtype)
        for _ in range(self.iterations):
            pulls = 1 / np.maximum(distances_to(point, updates, norms), self.smoothing)
            last, point = point, combine(pulls / pulls.sum(), updates)
            rounding = np.finfo(updates.dtype).eps * length(point)
            if length(point - last) <= max(TOLERANCE / pulls.mean(), rounding):
                break
        return point
