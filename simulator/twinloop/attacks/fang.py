from typing import Literal

import numpy as np

from twinloop.arrays import Floats
from twinloop.attacks.contract import Attack, Sight
from twinloop.geometry import length, lengths, nearest_sums, squared_distances

STRETCH = 2.0
"""The paper's b."""
HALVINGS = 20


class Fang(Attack):
    """Local model poisoning: push each coordinate against the way that it would have gone.

    With s = sign(μ) of the honest mean, and full knowledge (Fang et al., 2020):

    - Against Krum, all send −λ·s. λ is halved from the paper's upper bound until Krum picks it, 20 times at most.
    - Against the trimmed mean and the median, each value is drawn from just beyond the honest extreme on the side
      opposite s: between that extreme and twice or half of it. The paper does this to weights, not to updates.
    """

    name = "fang"

    against: Literal["krum", "trimmed-mean", "tuned"] = "tuned"
    """Which of the two to send. `tuned` takes the one that moves the aggregate farther against s, in each round."""

    def poison_results(self, sight: Sight) -> Floats:
        signs = np.sign(sight.mean)
        crafts = {"krum": _against_krum, "trimmed-mean": _against_trimming}
        if self.against != "tuned":
            return crafts[self.against](sight, signs)
        candidates = [craft(sight, signs) for craft in crafts.values()]
        return min(candidates, key=lambda sent: float(sight.aggregate(sent) @ signs.astype(np.float64)))


def _against_krum(sight: Sight, signs: Floats) -> Floats:
    (honest, parameters), attackers = sight.benign.shape, len(sight.own)
    norms, along = lengths(sight.benign), sight.benign @ signs.astype(np.float64)
    distances = np.pad(squared_distances(sight.benign), (0, attackers))
    tightest = nearest_sums(np.sqrt(distances[:honest, :honest]), honest - 2).min()
    bound = (tightest / max(honest - attackers - 1, 1) + norms.max()) / np.sqrt(parameters)
    for scale in bound / 2 ** np.arange(HALVINGS + 1):
        apart = norms**2 + 2 * scale * along + (scale * length(signs)) ** 2
        distances[honest:, :honest], distances[:honest, honest:] = apart, apart[:, None]
        if nearest_sums(distances, honest - 2).argmin() >= honest:
            break
    return -float(scale) * signs


def _against_trimming(sight: Sight, signs: Floats) -> Floats:
    extreme = np.where(signs > 0, sight.benign.min(axis=0), sight.benign.max(axis=0))
    beyond = np.where((extreme > 0) == (signs > 0), extreme / STRETCH, extreme * STRETCH)
    shares = np.array([np.random.default_rng(seed).random(len(signs), np.float32) for seed in sight.seeds])
    sent: Floats = extreme + shares * (beyond - extreme)
    return sent
