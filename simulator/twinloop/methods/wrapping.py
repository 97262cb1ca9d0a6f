"""What the scikit-learn-style classes that wrap the user's model have in common."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from twinloop.data.dataset import Dataset, Table
from twinloop.errors import InputError
from twinloop.methods.classifiers import Classifier
from twinloop.methods.parameters import seed_of
from twinloop.methods.study import Inputs, Study
from twinloop.methods.threads import Threads
from twinloop.methods.trained import Trained, looks_fitted, matched, seeded


class Given(Classifier):
    """An estimator that was passed to a class. It gets the rows as the class got them."""

    name = "estimator"
    estimator: Any

    @property
    def is_fitted(self) -> bool:
        return looks_fitted(self.estimator)

    @property
    def takes_raw(self) -> bool:
        return True

    def build(self, seed: int) -> Any:
        return seeded(self.estimator, seed)

    def load(self, classes: Sequence[str]) -> Trained:
        model = self.estimator.estimator if isinstance(self.estimator, FrozenEstimator) else self.estimator
        return matched(model, model.classes_, model.classes_, classes)


class RawStudy(Study):
    def prepare(self, x: Table, raw: Table) -> Inputs:
        return Inputs(raw, np.empty((len(raw), 0)))


class KeepsFitted(BaseEstimator):  # type: ignore[misc]
    def __sklearn_clone__(self) -> Self:
        """A fitted estimator stays fitted. A plain clone would have it trained again in every search."""
        given = self.get_params(deep=False).items()
        return type(self)(**{key: value if looks_fitted(value) else clone(value, safe=False) for key, value in given})


class Wrapper(KeepsFitted):
    """A subclass has the parameters `estimator`, `folds`, `n_jobs` and `random_state`."""

    def _study(self, X: Any, y: Any, *, encode: bool = True) -> Study:
        """Sets `classes_`, and what `_inputs` needs. Without `encode`, X may be any rows, such as texts."""
        if self.estimator is not None and not (hasattr(self.estimator, "fit") or looks_fitted(self.estimator)):
            raise InputError(f"estimator must be a classifier, with `fit` or `classes_`, not {self.estimator!r}.")
        check_consistent_length(X, y := column_or_1d(y))
        check_classification_targets(y)
        if not np.issubdtype(type(self.folds), np.integer) or self.folds < 2:
            raise InputError(f"folds must be a whole number from 2, not {self.folds!r}.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        dataset = Dataset("X", as_table(X), codes, tuple(map(str, self.classes_)))
        classes = dataset.classes
        if (model := Given(estimator=self.estimator)).is_fitted:
            trained = model.load(classes)
            further = np.array(trained.labels)[trained.positions >= len(classes)]
            self.classes_ = np.concatenate([self.classes_, further]) if len(further) else self.classes_
            classes = trained.classes
        kind = Study if encode else RawStudy
        study = kind(dataset, np.arange(len(y)), classes, seed_of(self.random_state), Threads(self.n_jobs), self.folds)
        self._encoder = study.encoder if encode else None
        if dataset.x.ndim > 1:
            self.n_features_in_ = dataset.x.shape[1]
        return study

    def _inputs(self, X: Any) -> Inputs:
        check_is_fitted(self)
        if not len(x := as_table(X)):
            raise InputError("X has no rows.")
        return Inputs(x, self._encoder.transform(x) if self._encoder else np.empty((len(x), 0)))


def as_table(X: Any) -> Table:
    table: Table = X if hasattr(X, "iloc") else X.toarray() if hasattr(X, "toarray") else np.asarray(X)
    return table
