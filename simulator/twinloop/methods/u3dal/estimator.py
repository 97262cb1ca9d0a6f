"""The class that a user feeds from their own stream."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from twinloop.arrays import Floats, Ints
from twinloop.errors import InputError, brief
from twinloop.methods.parameters import check_method, seed_of, validated
from twinloop.methods.trained import looks_fitted
from twinloop.methods.u3dal.inputs import as_classifier, as_labels, as_probabilities, as_rows
from twinloop.methods.u3dal.judge import Reading, candidates, stacked
from twinloop.methods.u3dal.learner import Learner
from twinloop.methods.u3dal.models import MODELS, SECOND_MODELS
from twinloop.methods.u3dal.pacing import Pacer
from twinloop.methods.u3dal.points import Points
from twinloop.methods.u3dal.policy import METHODS, QUADRANTS, Policy
from twinloop.methods.wrapping import KeepsFitted, as_table
from twinloop.streams import derive


class U3DAL(ClassifierMixin, KeepsFitted):  # type: ignore[misc]
    """Learns actively from a stream, and flags the predictions that are confident and likely wrong.

    Call `fit` with the initial labeled set, then `observe` with each row or batch.

    model: a name such as "mlp" or "cnn"; an unfitted classifier, of which a copy is trained at each checkpoint; a
        fitted one (it has `classes_`), which stays as it is; or "precomputed", where `x` is an embedding and `observe`
        is given the probabilities.
    embed: `embed(fitted model, rows)`, the space in which distances are measured. By default the model's own `embed`
        method, or else the encoded features.
    second_model: whom `second-opinion` asks. A name or a classifier, like `model`.
    flag_rate, query_rate: the shares of the stream to flag and to query.
    budget, retrain_every: the most queries in all, and the labels from one checkpoint to the next.
    The others are the scenario's keys of the same name.
    """

    def __init__(
        self,
        model: Any = "mlp",
        *,
        embed: Callable[[Any, Any], Any] | None = None,
        second_model: Any = "kernel",
        method: str = "second-opinion",
        acquisition: str = "both",
        flag_rate: float = 0.03,
        query_rate: float = 0.1,
        budget: int = 1000,
        retrain_every: int = 100,
        uncertainty: float = 0.5,
        diversity: float = 0.5,
        adaptive: bool = True,
        window: int = 1000,
        neighbors: int = 10,
        random_state: int = 0,
    ) -> None:
        self.model, self.embed, self.second_model = model, embed, second_model
        self.method, self.acquisition = method, acquisition
        self.flag_rate, self.query_rate = flag_rate, query_rate
        self.budget, self.retrain_every = budget, retrain_every
        self.uncertainty, self.diversity, self.adaptive, self.window = uncertainty, diversity, adaptive, window
        self.neighbors, self.random_state = neighbors, random_state

    def fit(self, x: Any, y: Any, classes: Any = None) -> Self:
        """Start afresh. `classes` names the columns of precomputed probabilities; by default, `y`'s sorted values."""
        policy = self._policy()
        x = as_table(x).copy()
        if x.ndim < 2 or len(x) < 2:
            raise InputError(
                f"The initial set has shape {x.shape}. It must be (rows, features...), with 2 rows or more."
            )
        if classes is None:
            classes = self.model.classes_ if looks_fitted(self.model) else np.unique(as_labels(y, len(x)))
        self.classes_, self.n_features_in_, self._like = np.array(classes), x.shape[1], x[:0].copy()
        self._names, self._width = [str(name) for name in self.classes_], len(self.classes_)
        codes = self._codes(y, len(x))
        if len(self.classes_) < 2:
            raise InputError("The initial set has one class only. Add a labeled row of another.")
        for model in filter(None, (policy.model, policy.second_model)):
            model.check(x, self._names)
        queries = Pacer(self.query_rate, self.window, derive(policy.seed, "queries"))
        self._flags = Pacer(self.flag_rate, self.window, derive(policy.seed, "flags"))
        self.learner_ = Learner(policy, Points(x), codes, self._names, queries)
        return self

    def observe(
        self, x: Any, oracle: Callable[[Ints], Any] | None = None, *, probabilities: Any = None
    ) -> pd.DataFrame:
        """Decide on one row or a batch, in order. Returns a row for each, with the index of `x` if it has one.

        `oracle(positions in x)` returns the labels of the queried rows. Without one, pass them to `teach` later.
        """
        points = self._scorable(x, probabilities)
        asking = oracle and (lambda asked: self._codes(oracle(asked), len(asked)))
        readings = list(self.learner_.observe(points, asking))
        reading = stacked(readings) if readings else self._nothing()
        thresholds, (method,) = self.learner_.policy.thresholds, self.learner_.policy.methods
        quadrant = thresholds.quadrants(reading["uncertainty"], reading["diversity"])
        if method == "u3dal" and not thresholds.adaptive:
            flagged = quadrant == QUADRANTS.index("unknown unknown")
        else:
            scores = candidates(reading, method, thresholds.uncertainty).tolist()
            flagged = np.array([self._flags.picks(score) for score in scores], bool)
        columns = {
            "prediction": self.classes_[reading["prediction"]],
            **{name: reading[name] for name in ("confidence", "uncertainty", "diversity")},
            "quadrant": np.array(QUADRANTS)[quadrant],
            "score": reading[method],
            "flagged": flagged,
            "queried": reading["queried"],
        }
        return pd.DataFrame(columns, getattr(points.x, "index", None), copy=False)

    def teach(self, x: Any, y: Any) -> Self:
        """Add labeled rows, queried or not. A class may be new."""
        if len(points := Points(self._rows(x))):
            self.learner_.teach(points.take(np.arange(len(points))), self._codes(y, len(points)))
        return self

    def predict(self, x: Any) -> NDArray[Any]:
        """Like the two methods below, this uses the latest checkpoint and is no part of the stream."""
        points = self._scorable(x)
        predicted: NDArray[Any] = self.classes_[self.learner_.judge.predictions(points)[0]]
        return predicted

    def predict_proba(self, x: Any) -> Floats:
        points = self._scorable(x)
        found = self.learner_.judge.predictions(points)[1]
        return np.pad(found, [(0, 0), (0, len(self.classes_) - found.shape[1])])

    def score_samples(self, x: Any, probabilities: Any = None) -> Floats:
        """The method's score, negated: as with scikit-learn's detectors, lower is more suspect."""
        points = self._scorable(x, probabilities)
        return -self.learner_.judge.read(points)[self.learner_.policy.methods[0]] if len(points) else np.empty(0)

    def _policy(self) -> Policy:
        check_method(self.method, METHODS)
        for name in ("flag_rate", "query_rate"):
            if not (isinstance(rate := getattr(self, name), int | float | np.number) and 0 <= rate <= 1):
                raise InputError(f"{name} is a share of the stream, from 0 to 1, not {rate!r}.")
        is_precomputed = isinstance(self.model, str) and self.model == "precomputed"
        if is_precomputed and self.embed:
            raise InputError("With model='precomputed', `x` is the embedding. Leave out `embed`.")
        settings = {
            "model": None if is_precomputed else as_classifier(self.model, MODELS),
            "second_model": as_classifier(self.second_model, SECOND_MODELS),
            "methods": [self.method],
            "thresholds": {key: getattr(self, key) for key in ("uncertainty", "diversity", "adaptive", "window")},
            "seed": seed_of(self.random_state),
            **{key: getattr(self, key) for key in ("embed", "acquisition", "neighbors", "budget", "retrain_every")},
        }
        return validated(Policy, settings)

    def _rows(self, x: Any) -> Any:
        check_is_fitted(self, "learner_")
        return as_rows(x, self._like)

    def _scorable(self, x: Any, probabilities: Any = None) -> Points:
        x = self._rows(x)
        if self.learner_.policy.model:
            if probabilities is not None:
                raise InputError("To give the probabilities yourself, set model='precomputed'.")
            return Points(x)
        if probabilities is None:
            raise InputError("With model='precomputed' there is no model here. Give `observe` the `probabilities`.")
        return Points(x, probabilities=as_probabilities(probabilities, (len(x), self._width)))

    def _codes(self, y: Any, count: int) -> Ints:
        """Positions in `classes_`, to which new classes are appended."""
        labels, known = as_labels(y, count).tolist(), self.classes_.tolist()
        if new := [label for label in dict.fromkeys(labels) if label not in known]:
            if isinstance(new[0], str) != isinstance(known[0], str):
                raise InputError(f"The label {new[0]!r} is not of the same type as the classes, {brief(known)}.")
            self.classes_ = np.array(known := known + new)
            self._names += map(str, new)
        return np.array([known.index(label) for label in labels])

    def _nothing(self) -> Reading:
        numbers = dict.fromkeys(("confidence", "uncertainty", "diversity", self.method), np.empty(0))
        return {**numbers, "prediction": np.empty(0, int), "queried": np.empty(0, bool)}
