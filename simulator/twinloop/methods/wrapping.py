"""What the scikit-learn-style classes that wrap the user's model have in common."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

import numpy as np
from joblib import effective_n_jobs
from pydantic import ValidationError
from sklearn.base import BaseEstimator, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d
from threadpoolctl import threadpool_limits

from twinloop.backend import Inline
from twinloop.data.dataset import Dataset, Table
from twinloop.errors import InputError
from twinloop.methods.classifiers import Classifier, seeded
from twinloop.methods.study import Inputs, Study
from twinloop.methods.trained import Trained, matched
from twinloop.scenario.schema import Section

T = TypeVar("T")
S = TypeVar("S", bound=Section)


class Threads(Inline):
    """Tasks on threads of this process. Trees and boosting release the interpreter's lock."""

    def __init__(self, n_jobs: int | None) -> None:
        self.lanes = effective_n_jobs(n_jobs)

    def map(self, function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        if self.lanes == 1:
            return super().map(function, calls)
        with threadpool_limits(1), ThreadPoolExecutor(self.lanes) as threads:
            return list(threads.map(lambda arguments: function(*arguments), calls))


class Given(Classifier):
    """An estimator that was passed to a class. It gets the rows as the class got them."""

    name = "estimator"
    estimator: Any

    @property
    def is_fitted(self) -> bool:
        return hasattr(self.estimator, "classes_")

    @property
    def takes_raw(self) -> bool:
        return True

    def build(self, seed: int) -> Any:
        return seeded(self.estimator, seed)

    def load(self, classes: Sequence[str]) -> Trained:
        labels = list(self.estimator.classes_)
        return matched(self.estimator, labels, labels, classes)


class RawStudy(Study):
    def prepare(self, x: Table, raw: Table) -> Inputs:
        return Inputs(raw, np.empty((len(raw), 0)))


def validated(section: type[S], settings: Mapping[str, Any]) -> S:
    try:
        return section.model_validate(settings)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = ".".join(map(str, filter(None, [*error["loc"], error.get("ctx", {}).get("key")])))
        raise InputError(f"{key}: {error['msg'].removeprefix('Value error, ')}".lstrip(": ")) from None


class Wrapper(BaseEstimator):  # type: ignore[misc]
    """A subclass has the parameters `estimator`, `folds`, `n_jobs` and `random_state`."""

    def __sklearn_clone__(self) -> Self:
        """A fitted estimator stays fitted. A plain clone would have it trained again in every search."""
        parameters = self.get_params(deep=False)
        kept = {"estimator": self.estimator} if hasattr(self.estimator, "classes_") else {}
        return type(self)(
            **{key: clone(value, safe=False) for key, value in parameters.items() if key not in kept}, **kept
        )

    def _study(self, X: Any, y: Any, *, encode: bool = True) -> Study:
        """Sets `classes_`, and what `_inputs` needs. Without `encode`, X may be any rows, such as texts."""
        if self.estimator is not None and not (hasattr(self.estimator, "fit") or hasattr(self.estimator, "classes_")):
            raise InputError(f"estimator must be a classifier, with `fit` or `classes_`, not {self.estimator!r}.")
        check_consistent_length(X, y := column_or_1d(y))
        check_classification_targets(y)
        if not np.issubdtype(type(self.folds), np.integer) or self.folds < 2:
            raise InputError(f"folds must be a whole number from 2, not {self.folds!r}.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        dataset = Dataset("X", _table(X), codes, tuple(map(str, self.classes_)))
        classes = dataset.classes
        if (model := Given(estimator=self.estimator)).is_fitted:
            trained = model.load(classes)
            further = np.array(trained.labels)[trained.positions >= len(classes)]
            self.classes_ = np.concatenate([self.classes_, further]) if len(further) else self.classes_
            classes = trained.classes
        kind = Study if encode else RawStudy
        study = kind(dataset, np.arange(len(y)), classes, self.random_state or 0, Threads(self.n_jobs), self.folds)
        self._encoder = study.encoder if encode else None
        if dataset.x.ndim > 1:
            self.n_features_in_ = dataset.x.shape[1]
        return study

    def _inputs(self, X: Any) -> Inputs:
        check_is_fitted(self)
        if not len(x := _table(X)):
            raise InputError("X has no rows.")
        return Inputs(x, self._encoder.transform(x) if self._encoder else np.empty((len(x), 0)))


def _table(X: Any) -> Table:
    table: Table = X if hasattr(X, "iloc") else X.toarray() if hasattr(X, "toarray") else np.asarray(X)
    return table
