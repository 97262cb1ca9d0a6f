from twinloop.aggregators.contract import Aggregator
from twinloop.arrays import Floats, Ints


class Mean(Aggregator):
    """Federated averaging: the mean, weighted by rows."""

    name = "mean"

    def aggregate(self, updates: Floats, sizes: Ints) -> Floats:
        mean: Floats = (sizes / sizes.sum()).astype(updates.dtype) @ updates
        return mean
