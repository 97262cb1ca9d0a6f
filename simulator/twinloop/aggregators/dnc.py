from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.aggregators.contract import Aggregator, View
from twinloop.arrays import Floats
from twinloop.geometry import average, principal_offsets


class DnC(Aggregator):
    """Divide and conquer: leave out the updates that lie farthest along the direction of most variance.

    On a random set of coordinates, the score is ((xᵢ − mean)·v)², with v the top right singular vector of the centered
    updates. The c·f highest are marked. The result is the mean of those that no iteration marks (Shejwalkar and
    Houmansadr, 2021), or, if there are none, of those that are marked least often.
    """

    name = "dnc"
    needs = (2, 1)

    coordinates: Annotated[int, Field(ge=1)] = 10_000
    """b: how many coordinates an iteration looks at."""
    iterations: Annotated[int, Field(ge=1)] = 1
    """How many sets of coordinates are drawn."""
    filtering: Annotated[float, Field(gt=0, le=2)] = 1.0
    """c: an iteration marks c·f updates, rounded."""

    def aggregate(self, updates: Floats, view: View) -> Floats:
        count, parameters = updates.shape
        marks = np.zeros(count, int)
        for _ in range(self.iterations):
            columns = np.sort(view.rng.choice(parameters, min(self.coordinates, parameters), replace=False))
            order = principal_offsets(updates.take(columns, axis=1)).argsort(kind="stable")
            marks[order[count - round(self.filtering * view.attackers) :]] += 1
        return average(updates, marks == marks.min())
