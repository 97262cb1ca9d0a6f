"""Robusta as a scikit-learn feature selector."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from twinloop.arrays import Bools
from twinloop.backend import Inline
from twinloop.data.dataset import Dataset
from twinloop.errors import InputError
from twinloop.methods.parameters import check_method, validated
from twinloop.methods.robusta.examples import LEAST_ROWS, Examples, rescaled, shuffled
from twinloop.methods.robusta.selection import select
from twinloop.methods.robusta.settings import SELECTIONS, Settings


class RobustaSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns on which a classifier stays accurate, both on benign rows and under an L∞ attack.

    `method` is `refined`, `robusta` or one of the baselines. `bounds` is the lowest and the highest value that
    all columns share, such as (0, 255) for pixels; by default each column has its own range, and `epsilon` is a
    share of that. The other parameters take what the scenario's keys of the same names take, as in
    `search={"episodes": 8}`; None leaves the scenario's default. `transform` drops columns and scales nothing.

    After `fit`, `support_` marks the chosen columns, and `scores_` has each column's `mutual-information`,
    `f-score`, `tree` and `ig`.
    """

    def __init__(
        self,
        epsilon: float = 8 / 255,
        *,
        method: str = "refined",
        max_features: int | None = None,
        adversarial_weight: float = 0.5,
        bounds: tuple[float, float] | None = None,
        model: Any = None,
        attack: Any = None,
        search: dict[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.epsilon = epsilon
        self.method = method
        self.max_features = max_features
        self.adversarial_weight = adversarial_weight
        self.bounds = bounds
        self.model = model
        self.attack = attack
        self.search = search
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_method(self.method, SELECTIONS)
        given = {key: value for key in Settings.model_fields if (value := getattr(self, key)) is not None}
        settings = validated(Settings, given)
        x, labels = validate_data(self, X, y, dtype=(np.float64, np.float32), ensure_min_samples=LEAST_ROWS)
        check_classification_targets(labels)
        classes, y = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has one class only. Give rows of at least two.")
        low, high = (x.min(axis=0), x.max(axis=0)) if self.bounds is None else map(float, self.bounds)
        if self.bounds is not None and not (low <= x.min() <= x.max() <= high):
            raise InputError(f"bounds: X runs from {x.min():g} to {x.max():g}, beyond {self.bounds}. Widen them.")
        seed = int(check_random_state(self.random_state).randint(2**31))
        order, cuts = shuffled(Dataset("X", x, y, tuple(map(str, classes))), np.arange(len(y)), seed)
        examples = Examples(rescaled(x[order], low, high), y[order], len(classes), cuts)
        with threadpool_limits(1):
            selection = select(backend := Inline(), backend.share(examples), settings, [self.method], seed)
        self.support_ = np.isin(np.arange(x.shape[1]), selection.subsets[self.method])
        self.scores_ = selection.scores
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
