from twinloop.aggregators.contract import Aggregator, View
from twinloop.arrays import Floats
from twinloop.geometry import nearest_sums, squared_distances


def krum_scores(distances: Floats, attackers: int) -> Floats:
    return nearest_sums(distances, len(distances) - attackers - 2)


class Krum(Aggregator):
    """The one update that lies closest to its neighbors.

    The lowest score wins, and the first of equals: Σ ‖xᵢ − xⱼ‖² over the n − f − 2 nearest other updates
    (Blanchard et al., 2017).
    """

    name = "krum"
    needs = (2, 3)

    def aggregate(self, updates: Floats, view: View) -> Floats:
        chosen: Floats = updates[krum_scores(squared_distances(updates), view.attackers).argmin()]
        return chosen.copy()
