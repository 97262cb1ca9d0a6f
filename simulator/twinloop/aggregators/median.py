from twinloop.aggregators.contract import Aggregator, View
from twinloop.aggregators.ranks import by_coordinate, middle
from twinloop.arrays import Floats


class Median(Aggregator):
    """The median of each coordinate.

    For even n, the mean of the two middle values (Yin et al., 2018).
    """

    name = "median"

    def aggregate(self, updates: Floats, view: View) -> Floats:
        return by_coordinate(updates, middle)
