"""Ours: a local search that goes on from the agent's subset, by adding, dropping and swapping features.

Wide data has too many neighbors to try, so a first-order estimate says which moves are worth a training.
"""

from collections.abc import Callable, Container

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.backend import Backend, Shared
from twinloop.methods.robusta.judge import FINALISTS, Fold, Judge, Subset, best, best_in_full, mark_all, subset
from twinloop.methods.robusta.network import Network, cross_entropy_slope
from twinloop.streams import stream

NEIGHBORS = 6
"""Tried side by side in each round."""
SLACK = 0.003
"""How far below its record the search may step. Without it, one lucky mark would end the search."""
GUIDE_ROWS = 4000


def refine(
    backend: Backend,
    judge: Shared[Judge],
    start: Subset,
    *,
    trials: int,
    most: int,
    seed: int,
    progress: Callable[[float], None],
) -> Subset:
    """The best, after a full training, of `start` and a few subsets along the search's path."""
    path, marks, stalls = [start], mark_all(backend, judge, [start]), 0
    gains = backend.map(estimate_gains, [(judge, start)])[0]
    for number, done in enumerate(range(0, trials, NEIGHBORS)):
        rng = stream(seed, "neighbors", number)
        neighbors = _neighbors(path[-1], gains, marks, min(NEIGHBORS, trials - done), most, stalls, rng)
        if not neighbors:
            break
        marks |= mark_all(backend, judge, neighbors)
        if marks[winner := best(marks, neighbors)].value > marks[best(marks, path)].value - SLACK:
            path, stalls = [*path, winner], 0
            gains = backend.map(estimate_gains, [(judge, winner)])[0]
        else:
            stalls += 1
        progress(done / trials)
    stretches = np.array_split(np.arange(1, len(path)), FINALISTS)
    finalists = [start, *(best(marks, [path[at] for at in stretch]) for stretch in stretches if len(stretch))]
    return best_in_full(backend, judge, finalists)


def _neighbors(
    chosen: Subset,
    gains: Floats,
    tried: Container[Subset],
    count: int,
    most: int,
    stalls: int,
    rng: np.random.Generator,
) -> list[Subset]:
    """Up to `count` new subsets. Moves are drawn by their estimated gain, and more widely as the search stalls."""
    ranked = np.argsort(-gains, kind="stable")
    inside, outside = ranked[np.isin(ranked, chosen)], ranked[~np.isin(ranked, chosen)]

    def draw(features: Ints, size: int, reach: float) -> Ints:
        return features[np.argsort(np.arange(len(features)) - reach * rng.gumbel(size=len(features)))[:size]]

    found: dict[Subset, None] = {}
    for attempt in range(50 * count):
        size = int(max(len(chosen) / 8, 2.5) ** rng.random())
        adds, drops = [(size, 0), (0, size), (size, size)][rng.integers(3)]
        reach = size * (1 + stalls) + attempt / count
        moved = subset(np.setxor1d(chosen, [*draw(outside, adds, reach), *draw(inside, drops, reach)]))
        if 0 < len(moved) <= most and moved not in tried:
            found[moved] = None
        if len(found) == count:
            break
    return list(found)


def estimate_gains(shared: Shared[Judge], chosen: Subset) -> Floats:
    """(features,) About how much adding a feature, or dropping a chosen one, would raise the value.

    The value is smoothed to the true class's probability. What counts of a feature is its residual: the part that a
    regression on the other chosen features leaves. Dropping it takes the residual away from the first layer. Adding
    it feeds that layer the residual, through the weights that one scaled step down the training loss would give it.
    """
    judge = shared.get()
    by_fold = [_gains(judge, fold, np.array(chosen), judge.fit(fold, chosen)) for fold in judge.folds]
    gains: Floats = np.sum(by_fold, axis=0)
    return gains


def _gains(judge: Judge, fold: Fold, chosen: Ints, network: Network) -> Floats:
    x, y = fold.x[:, :GUIDE_ROWS], fold.y[:GUIDE_ROWS]
    center = x.mean(axis=1, keepdims=True)
    x = x - center
    covariance = x @ x[chosen].T / len(y)
    precision = np.linalg.inv(covariance[chosen] + 1e-3 * np.eye(len(chosen))).astype(np.float32)
    regression = covariance @ precision

    def pull(rows: Floats, labels: Ints, *, smoothed: bool) -> Floats:
        """(features, units): the direction in which each feature's weights would improve the fit of these rows."""
        logits = network.logits(units := network.units(rows[chosen].T))
        slope = -cross_entropy_slope(logits, labels)
        if smoothed:
            slope *= 1 - slope[np.arange(len(labels)), labels, None]
        inner = network.backward(units, slope) / len(labels)
        direction: Floats = rows @ inner - center * inner.sum(axis=0)
        return direction

    weight = judge.settings.adversarial_weight
    wanted = (1 - weight) * pull(fold.held, fold.held_y, smoothed=True)
    wanted += weight * pull(fold.attacked, fold.held_y, smoothed=True)
    learned = pull(fold.x[:, :GUIDE_ROWS], y, smoothed=False)
    variance = np.einsum("ij,ij->i", x, x) / len(y) - np.sum(regression * covariance, axis=1)
    agreement = (wanted - regression @ wanted[chosen]) * (learned - regression @ learned[chosen])
    gains: Floats = agreement.sum(axis=1) / (np.maximum(variance, 0) + 1e-3)
    gains[chosen] = -np.sum(precision @ wanted[chosen] * network.first, axis=1) / precision.diagonal()
    return gains
