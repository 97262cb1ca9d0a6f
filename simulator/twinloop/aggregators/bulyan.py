import numpy as np

from twinloop.aggregators.contract import Aggregator, View
from twinloop.aggregators.krum import krum_scores
from twinloop.aggregators.ranks import by_coordinate, middle
from twinloop.arrays import Floats
from twinloop.geometry import squared_distances


class Bulyan(Aggregator):
    """Krum again and again, then a mean around each coordinate's median.

    Krum picks n − 2f updates, one by one, from those that are left. Of each coordinate's n − 2f values, the n − 4f
    closest to their median are averaged (El Mhamdi et al., 2018). Krum's score counts one neighbor at least.
    """

    name = "bulyan"
    needs = (4, 3)

    def aggregate(self, updates: Floats, view: View) -> Floats:
        distances, spare = squared_distances(updates), 2 * view.attackers
        left = np.arange(len(updates))
        while len(left) > spare:
            left = np.delete(left, krum_scores(distances[np.ix_(left, left)], view.attackers).argmin())
        return by_coordinate(np.delete(updates, left, axis=0), lambda ranked: _around_median(ranked, spare))


def _around_median(ranked: Floats, spare: int) -> Floats:
    """The values that are kept lie side by side: their window slides right while that brings in a closer one."""
    kept, median = ranked.shape[1] - spare, middle(ranked)[:, None]
    starts = np.sum(median - ranked[:, :spare] > ranked[:, kept:] - median, axis=1)
    windows = np.lib.stride_tricks.sliding_window_view(ranked, kept, axis=1)
    mean: Floats = windows[np.arange(len(ranked)), starts] @ np.full(kept, 1 / kept, ranked.dtype)
    return mean
