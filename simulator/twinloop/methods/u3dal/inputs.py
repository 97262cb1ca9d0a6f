"""What a user passes to the class, checked and put in the form that the learner takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from twinloop.arrays import Floats
from twinloop.errors import InputError, brief, suggest
from twinloop.methods.classifiers import Classifier
from twinloop.methods.trained import looks_fitted
from twinloop.methods.wrapping import Given, as_table
from twinloop.scenario.schema import Family


def as_classifier(given: Any, family: Family[Classifier]) -> Classifier:
    if not isinstance(given, str):
        has_scores = hasattr(given, "predict_proba") or hasattr(given, "decision_function")
        if not (has_scores and (hasattr(given, "fit") or looks_fitted(given))):
            raise InputError(f"A {type(given).__name__} is no classifier with `fit` and `predict_proba`.")
        return Given(estimator=given)
    if given not in family.members:
        raise InputError(f"Unknown model {given!r}. {suggest(given, family.members)}")
    return family.members[given]()


def as_labels(y: Any, count: int) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(np.atleast_1d(y))
    if len(labels) != count or pd.isna(labels).any():
        raise InputError(f"Give one label for each of the {count} rows, with none missing.")
    if labels.dtype.kind == "f":
        check_classification_targets(labels)
    return labels


def as_rows(x: Any, like: Any) -> Any:
    """A batch in the form of `like`. A Series, a dictionary or an array that lacks an axis is one row."""
    if isinstance(like, pd.DataFrame):
        if not isinstance(x, pd.DataFrame):
            named = [x] if isinstance(x, pd.Series | Mapping) else x
            if not (isinstance(named, list) and all(isinstance(row, pd.Series | Mapping) for row in named)):
                raise InputError("The initial set was a DataFrame. Give a DataFrame, a Series or a dictionary.")
            x = pd.DataFrame(named) if named else like
        if x.columns.equals(like.columns):
            return x
        if absent := [name for name in like.columns if name not in x.columns]:
            raise InputError(f"These rows lack columns that the initial set had: {brief(absent)}.")
        return x[like.columns]
    x = np.asarray(as_table(x))
    if like.shape[1:] not in (x.shape, x.shape[1:]):
        raise InputError(f"The data has shape {x.shape}, but a row of the initial set had {like.shape[1:]}.")
    return x.reshape(-1, *like.shape[1:])


def as_probabilities(probabilities: Any, shape: tuple[int, int]) -> Floats:
    if (given := np.array(probabilities, float, ndmin=2)).shape != shape:
        raise InputError(
            f"The probabilities have shape {given.shape}, not {shape}. "
            "If the initial set lacks a class, list them all in `fit(x, y, classes)`."
        )
    if not ((given >= 0).all() and (np.abs(given.sum(axis=1) - 1) < 0.02).all()):
        raise InputError("Each row of the probabilities must be at least 0 and sum to 1. Pass logits through softmax.")
    return given
