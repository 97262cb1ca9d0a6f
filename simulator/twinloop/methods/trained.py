"""A fitted classifier whose answers come in the data's order of classes, whatever order it has itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.errors import InputError, brief

if TYPE_CHECKING:
    from twinloop.scenario.code import Code

RELABEL = "Label `y` as the model's training rows were labeled."


@dataclass(frozen=True, eq=False)
class Trained:
    source: Any | Code
    """The estimator, or the Code that carries the user's to other processes."""
    labels: tuple[Any, ...]
    """What the estimator calls its classes, in the order of its own probabilities."""
    positions: Ints
    """Where each of those is in `classes`."""
    classes: tuple[str, ...]
    """The data's classes, and then any that only the estimator knows."""

    @property
    def estimator(self) -> Any:
        from twinloop.scenario.code import Code

        return self.source.target if isinstance(self.source, Code) else self.source

    def probabilities(self, x: Any) -> Floats:
        """(rows, classes). Without `predict_proba`, the softmax of `decision_function`, or else 1 for `predict`."""
        if hasattr(model := self.estimator, "predict_proba"):
            own = np.asarray(model.predict_proba(x), np.float64)
        elif hasattr(model, "decision_function"):
            from scipy.special import softmax

            margins = np.asarray(model.decision_function(x), np.float64)
            own = softmax(margins if margins.ndim == 2 else np.outer(margins, [0, 1]), axis=1)
        else:
            return np.eye(len(self.classes))[self.predict(x)]
        if own.shape != (expected := (len(x), len(self.labels))):
            raise ValueError(f"its probabilities have shape {own.shape}, not {expected}")
        placed = np.zeros((len(own), len(self.classes)))
        placed[:, self.positions] = own
        return placed

    def predict(self, x: Any) -> Ints:
        """(rows,) positions in `classes`. The estimator's own `predict` counts, since it may have a threshold."""
        if not hasattr(self.estimator, "predict"):
            likeliest: Ints = self.probabilities(x).argmax(axis=1)
            return likeliest
        import pandas as pd

        codes, answers = pd.factorize(np.ravel(self.estimator.predict(x)), use_na_sentinel=False)
        known = {spelling(label): position for label, position in zip(self.labels, self.positions, strict=True)}
        if strange := [answer for answer in answers if spelling(answer) not in known]:
            raise ValueError(f"it predicts {strange[0]}, which is none of its classes ({brief(self.labels)})")
        return np.array([known[spelling(answer)] for answer in answers], np.intp)[codes]


def looks_fitted(estimator: Any) -> bool:
    return hasattr(estimator, "classes_")


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which every `random_state` that was left open is `seed`."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    settings = copy.get_params() if hasattr(copy, "get_params") else {}
    if left_open := [key for key, value in settings.items() if key.endswith("random_state") and value is None]:
        copy.set_params(**dict.fromkeys(left_open, seed % 2**31))
    return copy


def fit(estimator: Any, x: Any, y: Ints, classes: Sequence[str], **parameters: Any) -> Trained:
    """Fit in place. The classes that `y` holds are numbered from 0 with no gap, as XGBoost requires."""
    present, codes = np.unique(y, return_inverse=True)
    if len(present) == 1:
        from sklearn.dummy import DummyClassifier

        # A fold or a resample of few rows can hold one class, which most estimators refuse.
        estimator, parameters = DummyClassifier(), {}
    estimator.fit(x, codes, **parameters)
    return Trained(estimator, tuple(range(len(present))), present, tuple(classes))


def matched(
    source: Any, labels: Sequence[Any], names: Sequence[Any], classes: Sequence[str], fix: str = RELABEL
) -> Trained:
    """Match a fitted model's classes, which go by `names`, to the data's.

    Either side may have further classes. If both do, they are more likely the same ones under other names.
    """
    known = {spelling(name): position for position, name in enumerate(classes)}
    spelled = [spelling(name) for name in names]
    if len(set(spelled)) < len(spelled):
        raise InputError(f"model.classes: name each class once, not {brief(names)}.")
    extra = [str(name) for name in names if spelling(name) not in known]
    if extra and known.keys() - set(spelled):
        raise InputError(
            f"model: its classes are {brief(names)}, and the data's are {brief(classes)}. "
            f"They are matched by name. {fix}"
        )
    known |= {spelling(name): len(classes) + position for position, name in enumerate(extra)}
    return Trained(source, tuple(labels), np.array([known[name] for name in spelled]), (*classes, *extra))


def spelling(label: Any) -> str:
    """1, 1.0 and '1' are one class, and so are True and 'true'."""
    text = (label.decode() if isinstance(label, bytes) else str(label)).strip()
    whole, point, decimals = text.partition(".")
    if point and whole.lstrip("-").isdecimal() and not decimals.strip("0"):
        return whole
    return text.lower() if text.lower() in ("true", "false") else text
