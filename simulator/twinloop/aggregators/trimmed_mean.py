from twinloop.aggregators.contract import Aggregator, View
from twinloop.aggregators.ranks import by_coordinate, trimmed
from twinloop.arrays import Floats


class TrimmedMean(Aggregator):
    """The mean of each coordinate, without its f largest and f smallest values.

    Yin et al., 2018, with β = f / n.
    """

    name = "trimmed-mean"
    needs = (2, 1)

    def aggregate(self, updates: Floats, view: View) -> Floats:
        return by_coordinate(updates, lambda ranked: trimmed(ranked, view.attackers))
