"""What each feature is worth on benign rows, and how much an attack gains from it. All are (features,) arrays."""

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.methods.robusta.network import Network, cross_entropy_slope

BINS = 16
TREES = 40
PATH_POINTS = 16


def mutual_information(x: Floats, y: Ints, seed: int) -> Floats:
    """In nats, between the class and the feature cut at its quantiles, less the Miller–Madow estimate of the bias."""
    from scipy.special import entr

    classes, bins = y.max() + 1, int(np.clip(len(y) // (10 * len(np.unique(y))), 2, BINS))
    found = []
    for column in x.T:
        # The lowest value has a bin of its own: in sparse data, most quantiles are that value.
        above = column[column > column.min()]
        cuts = np.quantile(above, np.arange(bins - 1) / (bins - 1), method="lower") if len(above) else above
        joint = np.bincount(np.searchsorted(cuts, column, "right") * classes + y, minlength=bins * classes) / len(y)
        by_bin, by_class = (joint.reshape(bins, classes).sum(axis=axis) for axis in (1, 0))
        freedom = np.count_nonzero(joint) - np.count_nonzero(by_bin) - np.count_nonzero(by_class) + 1
        found.append(entr(by_bin).sum() + entr(by_class).sum() - entr(joint).sum() - freedom / (2 * len(y)))
    return np.maximum(found, 0)


def f_score(x: Floats, y: Ints, seed: int) -> Floats:
    """The F statistic of a one-way analysis of variance. It is 0 for a constant feature, and always finite."""
    groups = [x[y == label].astype(np.float64) for label in np.unique(y)]
    center = x.mean(axis=0, dtype=np.float64)
    between = sum(len(group) * (group.mean(axis=0) - center) ** 2 for group in groups) / max(len(groups) - 1, 1)
    within = sum(len(group) * group.var(axis=0) for group in groups) / max(len(x) - len(groups), 1)
    ratio: Floats = between / np.maximum(within, 1e-12)
    return ratio


def tree(x: Floats, y: Ints, seed: int) -> Floats:
    """The impurity that a random forest removes by splitting on the feature."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(TREES, max_samples=min(len(x), 4000), random_state=seed % 2**31)
    importance: Floats = forest.fit(x, y).feature_importances_
    return importance


BENIGN = {"mutual-information": mutual_information, "f-score": f_score, "tree": tree}


def integrated_gradients(network: Network, x: Floats, attacked: Floats, y: Ints, points: int = PATH_POINTS) -> Floats:
    """(rows, features): each feature's part in the rise of the cross-entropy from `x` to `attacked`.

    IG_j = (x'_j − x_j) ∫ ∂loss(x + t (x' − x)) / ∂x_j dt, by the midpoint rule. A row sums to loss(x') − loss(x).
    """
    change = attacked - x
    # The first layer is linear along the path, so it is applied once on each side of the integral.
    start, direction = network.units(x), change @ network.first
    total = np.zeros_like(start)
    for point in range(points):
        logits = network.logits(units := start + (point + 0.5) / points * direction)
        total += network.backward(units, cross_entropy_slope(logits, y))
    attributions: Floats = change * (total @ network.first.T) / points
    return attributions


def rankings(benign: dict[str, Floats], vulnerability: Floats) -> dict[str, Ints]:
    """The features from best to worst by each score per unit of IG, by each score, and by low IG.

    Low IG alone favors features that the model ignores, whether or not they say anything.
    """
    cost = vulnerability + 0.1 * vulnerability.mean() + 1e-12
    scores = {f"{name}/ig": score / cost for name, score in benign.items()} | benign | {"low-ig": -vulnerability}
    return {name: np.argsort(-score, kind="stable") for name, score in scores.items()}
