from twinloop.aggregators.contract import PreAggregator, View
from twinloop.arrays import Floats, Ints
from twinloop.geometry import average, squared_distances


class NearestNeighborMixing(PreAggregator):
    """Replace each update with the mean of its n − f nearest, itself included.

    Nearest neighbor mixing (Allouah et al., 2023).
    """

    name = "nnm"
    needs = (2, 1)

    def transform(self, updates: Floats, view: View) -> tuple[Floats, Ints]:
        ranks = squared_distances(updates).argsort(axis=1, kind="stable").argsort(axis=1)
        return average(updates, ranks < len(updates) - view.attackers), view.sizes
