"""The votes of a KNeighborsClassifier for several k from one search, exactly as the classifier would count them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from twinloop.arrays import Ints

FEW_DIMENSIONS = 6
"""Up to this many, counted by the features' shares of the variance, SciPy's tree beats scikit-learn's searches."""


class Electorate:
    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator
        self._labels = np.eye(len(estimator.classes_), dtype=np.int32)[estimator._y]
        self._tree, self._rounding = None, 0.0
        if estimator.effective_metric_ == "euclidean" and isinstance(known := estimator._fit_X, np.ndarray):
            variances = known.var(axis=0, dtype=np.float64)
            if variances.sum() ** 2 <= FEW_DIMENSIONS * np.square(variances).sum():
                self._tree = KDTree(known, balanced_tree=False)
                self._rounding = 1e-14 * float(np.square(known, dtype=np.float64).sum(axis=1).max())

    def votes(self, x: Any, ks: Iterable[int]) -> dict[int, Ints]:
        """For each k, (rows, classes)."""
        distinct = sorted(set(ks))
        count = min(distinct[-1] + 1, len(self._labels))
        if self._tree is None or hasattr(x, "toarray"):
            distances, nearest = self._estimator.kneighbors(x, count)
        else:
            distances, nearest = self._tree.query(np.asarray(x, np.float64), range(1, count + 1))
        squares, running, votes = np.square(distances), self._labels[nearest].cumsum(axis=1, dtype=np.int32), {}
        for k in distinct:
            votes[k] = running[:, k - 1].copy()
            # Which of several equally distant rows a search keeps depends on the search and on k.
            gap = squares[:, k] * (1 - 1e-12) - squares[:, k - 1] if k < count else np.inf
            if len(tied := np.flatnonzero(gap <= self._rounding)):
                rows = x.iloc[tied] if hasattr(x, "iloc") else x[tied]
                votes[k][tied] = self._labels[self._estimator.kneighbors(rows, k, return_distance=False)].sum(axis=1)
        return votes
