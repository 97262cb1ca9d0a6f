"""Model mutants. Each rule scores all of a model's mutants at once, and never refits or changes the model.

Classes are numbered as the estimator numbers them.
"""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeClassifier, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from twinloop.arrays import Floats, Ints
from twinloop.methods.mlprior.settings import Mutants

TREES = (DecisionTreeClassifier, ExtraTreeClassifier)
LINEAR = (LogisticRegression, LogisticRegressionCV, LinearSVC, RidgeClassifier, SGDClassifier)


def rule_for(estimator: Any) -> str:
    """By exact type, since a subclass may predict in its own way."""
    if type(estimator) is KNeighborsClassifier and estimator.weights == "uniform":
        return "neighbors"
    return "tree" if type(estimator) in TREES else "linear" if type(estimator) in LINEAR else "threshold"


def draw(estimator: Any, settings: Mutants, rng: np.random.Generator) -> Any:
    """What each mutant has in place of the model's own: thresholds of nodes, k, weights or a decision threshold."""
    rule = rule_for(estimator)
    count = settings.models or {"neighbors": 5, "linear": 20}.get(rule, 100)
    if rule == "neighbors":
        k = estimator.n_neighbors
        return np.minimum(rng.integers(2 * k, 4 * k, count, endpoint=True), estimator.n_samples_fit_)
    if rule == "linear":
        weights = np.atleast_2d(estimator.coef_)
        factors = rng.integers(2, settings.weight_factor, (count, *weights.shape), endpoint=True)
        return weights * factors.astype(weights.dtype)
    if rule == "tree":
        thresholds = np.tile(estimator.tree_.threshold, (count, 1))
        chosen = max(1, int(settings.node_share * thresholds.shape[1]))
        for mutant in thresholds:
            mutant[rng.choice(len(mutant), chosen, replace=False)] *= rng.random(chosen)
        return thresholds
    return rng.uniform(*settings.thresholds, count)


def tree(estimator: Any, x: Any, thresholds: Floats) -> Ints:
    """(mutants, rows). Rows go through in the order of their leaves, so that most branches repeat the last row's."""
    nodes = deepcopy(estimator.tree_)
    classes = nodes.value[:, 0].argmax(axis=1).astype(np.int16)
    x = np.ascontiguousarray(x.toarray() if hasattr(x, "toarray") else x, np.float32)
    x = x[by_leaf := np.argsort(nodes.apply(x))]
    predictions = np.empty((len(thresholds), len(x)), np.int16)
    for row, mutant in zip(predictions, thresholds, strict=True):
        nodes.threshold[:] = mutant
        classes.take(nodes.apply(x), out=row)
    return predictions.take(np.argsort(by_leaf), axis=1)


def linear(estimator: Any, x: Any, weights: Floats) -> Ints:
    """(mutants, rows), from one matrix product."""
    count, outputs, features = weights.shape
    margins = np.asarray(weights.reshape(-1, features) @ (x if hasattr(x, "toarray") else np.asarray(x)).T)
    margins = margins.reshape(count, outputs, -1) + np.reshape(estimator.intercept_, (-1, 1))
    predictions: Ints = (margins[:, 0] > 0).view(np.int8) if outputs == 1 else margins.argmax(axis=1)
    return predictions


def threshold(probabilities: Floats, thresholds: Floats) -> Ints:
    """(mutants, rows). Of a row's two likeliest classes, the later wins if its share of the two is above the threshold.

    With two classes, that is the paper's rule.
    """
    rivals = np.sort(np.argsort(-probabilities, axis=1, kind="stable")[:, :2], axis=1).astype(np.int16)
    pair = np.take_along_axis(probabilities, rivals, axis=1)
    share = pair[:, 1] if probabilities.shape[1] == 2 else pair[:, 1] / pair.sum(axis=1)
    earlier, later = np.ascontiguousarray(rivals.T)
    predictions: Ints = earlier + (np.ascontiguousarray(share) > thresholds[:, None]) * (later - earlier)
    return predictions
