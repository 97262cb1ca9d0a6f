"""A trained model as a scikit-learn classifier. Importing this module imports scikit-learn."""

import re
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from twinloop.arrays import Floats
from twinloop.data.column import MISSING
from twinloop.data.encoding import Categories, Encoder
from twinloop.data.frames import by_name
from twinloop.data.rows import Rows
from twinloop.data.spelling import essence
from twinloop.errors import InputError
from twinloop.models.contract import Model


class TrainedModel(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What `load_model` returns. It takes rows as the run's data file had them: a DataFrame, or an array."""

    def __init__(self, model: Model, weights: Floats, encoder: Encoder, classes: tuple[str, ...]) -> None:
        self.model = model
        self.weights = weights
        self.encoder = encoder
        self.classes = classes

    @property
    def classes_(self) -> NDArray[Any]:
        """Sorted, and typed as pandas would read the label: whole numbers, booleans or text."""
        return np.sort(self._labels())

    def fit(self, x: Any, y: Any = None) -> NoReturn:
        raise InputError("A saved model cannot be fitted again. Wrap it in sklearn.frozen.FrozenEstimator.")

    def predict(self, x: Any) -> NDArray[Any]:
        predicted: NDArray[Any] = self._labels()[self._scores(x).argmax(axis=1)]
        return predicted

    def predict_proba(self, x: Any) -> Floats:
        """The softmax of the scores, in the order of `classes_`."""
        return softmax(self._scores(x).astype(np.float64), axis=1)[:, np.argsort(self._labels())]

    def rows(self, features: Floats) -> Rows:
        """Encoded features in the form that the model takes."""
        count, source = len(features), np.ascontiguousarray(features, np.float32)
        return Rows(source, 1.0, np.arange(count), np.zeros(count, np.intp), self.classes, self.encoder.shape)

    def _scores(self, x: Any) -> Floats:
        rows = self.rows(self.encoder.transform(_as_read(x, self.encoder) if self.encoder.table else x))
        return self.model.scores(self.weights, rows) if len(rows) else np.empty((0, len(self.classes)))

    def _labels(self) -> NDArray[Any]:
        if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in self.classes):
            return np.array(self.classes).astype(np.int64)
        if {name.lower() for name in self.classes} == {"false", "true"} and len(self.classes) == 2:
            return np.array([name.lower() == "true" for name in self.classes])
        return np.array(self.classes, object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"TrainedModel({self.model.label}, {len(self.weights):,} weights, {len(self.classes)} classes)"


def _as_read(x: Any, encoder: Encoder) -> pd.DataFrame:
    """Text as the run's reader took it, and pandas does not: `?` is missing, and ` OSLO` is the category `Oslo`."""
    if (table := x if isinstance(x, pd.DataFrame) else np.asarray(x, object)).ndim != 2:
        raise InputError(f"The data has shape {table.shape}. It must be (rows, columns).")
    columns = by_name(table, encoder.columns)
    for name, categories in (encoder.table or {}).items():
        if name in columns and columns[name].dtype.kind == "O":
            columns[name] = _tidied(columns[name].astype(object), categories)
    return pd.DataFrame(columns)


def _tidied(cells: pd.Series[Any], categories: Categories | None) -> pd.Series[Any]:
    usual: dict[str, str | None] = {essence(word): None for word in (MISSING[:2] if categories else MISSING)}
    usual |= {essence(category): category for category in categories or () if category}
    texts = {cell: usual.get(essence(cell), cell) for cell in cells.unique() if isinstance(cell, str)}
    return cells.map(lambda cell: texts.get(cell, cell))
