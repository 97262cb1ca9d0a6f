from twinloop.aggregators.contract import Aggregator, View
from twinloop.arrays import Floats
from twinloop.geometry import combine


class Mean(Aggregator):
    """Federated averaging: the mean, weighted by rows.

    Σ rowsᵢ·xᵢ / Σ rowsᵢ (McMahan et al., 2017). With no step ahead of it, one NaN spoils the model.
    """

    name = "mean"

    @property
    def is_robust(self) -> bool:
        return bool(self.pre.steps())

    def aggregate(self, updates: Floats, view: View) -> Floats:
        return combine(view.sizes / view.sizes.sum(), updates)
