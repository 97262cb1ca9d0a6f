from twinloop.aggregators.contract import Aggregator, View
from twinloop.arrays import Floats


class Mean(Aggregator):
    """Federated averaging: the mean, weighted by rows."""

    name = "mean"

    @property
    def is_robust(self) -> bool:
        return False

    def aggregate(self, updates: Floats, view: View) -> Floats:
        mean: Floats = (view.sizes / view.sizes.sum()).astype(updates.dtype) @ updates
        return mean
