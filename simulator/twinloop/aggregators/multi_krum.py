from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.aggregators.contract import Aggregator, View
from twinloop.aggregators.krum import krum_scores
from twinloop.arrays import Floats
from twinloop.geometry import average, squared_distances


class MultiKrum(Aggregator):
    """The mean of the updates with the lowest Krum scores.

    The scores are computed once, and the mean is not weighted by rows (Blanchard et al., 2017).
    """

    name = "multi-krum"
    needs = (2, 3)

    keep: Annotated[int, Field(ge=1)] | None = None
    """How many updates to average. By default n − f, which is also the most."""

    def aggregate(self, updates: Floats, view: View) -> Floats:
        order = krum_scores(squared_distances(updates), view.attackers).argsort(kind="stable")
        chosen = order[: len(updates) - view.attackers][: self.keep]
        return average(updates, np.isin(np.arange(len(updates)), chosen))
