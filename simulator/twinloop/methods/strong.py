"""Two learners that need no tuning, for the methods that want the best opinion that the data allows."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from twinloop.arrays import Floats
from twinloop.methods.value_shares import ValueShares
from twinloop.streams import stream


class _Learner(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def predict(self, x: Floats) -> Any:
        return self.classes_[self.predict_proba(x).argmax(axis=1)]


class BoostedPair(_Learner):
    """The mean log-odds of two XGBoost models, of depth 6 and 10, whose trees each see a part of the features.

    The first also gets the features of `ValueShares`.
    """

    def fit(self, x: Floats, y: Any, sample_weight: Floats | None = None) -> Self:
        import xgboost

        self.classes_, codes = np.unique(y, return_inverse=True)
        self.shares_ = ValueShares.fit(x, codes)
        extended = np.hstack([x, self.shares_.cross_fitted(x, codes, stream(self.random_state, "value shares"))])
        count = len(self.classes_)
        task = {"objective": "multi:softprob", "num_class": count} if count > 2 else {"objective": "binary:logistic"}
        # With fewer than 8 features to a tree, it would rarely hold two that matter only together.
        least = min(8 / x.shape[1], 1)
        pair = [
            (extended, {"max_depth": 6, "colsample_bytree": max(0.3, least)}),
            (x, {"max_depth": 10, "colsample_bytree": max(0.2, least), "min_child_weight": 0.1, "lambda": 3}),
        ]
        self.boosters_ = [
            xgboost.train(
                {**task, **own, "eta": 0.08, "seed": self.random_state, "nthread": 1},
                xgboost.QuantileDMatrix(features, codes, weight=sample_weight, nthread=1),
                300,
            )
            for features, own in pair
        ]
        return self

    def predict_proba(self, x: Floats) -> Floats:
        extended = np.hstack([x, self.shares_(x)])
        first, second = (
            booster.inplace_predict(features, predict_type="margin")
            for booster, features in zip(self.boosters_, (extended, x), strict=True)
        )
        mean = (first.astype(np.float64) + second) / 2
        probabilities: Floats = softmax(mean if mean.ndim == 2 else np.outer(mean, [0, 1]), axis=1)
        return probabilities


class ComponentNetwork(_Learner):
    """256 hidden units on 64 principal components, which keep their relative sizes."""

    def fit(self, x: Floats, y: Any) -> Self:
        from sklearn.decomposition import PCA
        from sklearn.neural_network import MLPClassifier

        rng = stream(self.random_state, "network")
        sample = x[rng.permutation(len(x))[:5000]]
        self.components_ = PCA(min(64, *sample.shape), random_state=self.random_state).fit(sample)
        self.scale_ = float(np.sqrt(self.components_.explained_variance_.mean())) or 1.0
        self.classes_ = np.unique(y)
        self.network_ = MLPClassifier(
            (256,),
            alpha=0.05,
            batch_size=min(128, len(x)),
            learning_rate_init=0.002,
            random_state=np.random.RandomState(self.random_state),
        )
        reduced = self._reduced(x)
        for _ in range(np.clip(60_000 // len(x), 12, 100)):
            self.network_.partial_fit(reduced, y, classes=self.classes_)
        return self

    def predict_proba(self, x: Floats) -> Floats:
        return np.asarray(self.network_.predict_proba(self._reduced(x)), np.float64)

    def _reduced(self, x: Floats) -> Floats:
        return np.asarray(self.components_.transform(x) / self.scale_, np.float32)
