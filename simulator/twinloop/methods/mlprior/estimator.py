"""MLPrior as a scikit-learn-style class."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length, column_or_1d

from twinloop.arrays import Floats, Ints
from twinloop.errors import InputError
from twinloop.methods.mlprior.metrics import apfd, order
from twinloop.methods.mlprior.ranking import learn
from twinloop.methods.mlprior.settings import METHODS, Mutants
from twinloop.methods.parameters import check_method, validated
from twinloop.methods.threads import Threads
from twinloop.methods.trained import looks_fitted, spelling
from twinloop.methods.wrapping import Given, Wrapper


class MLPrior(Wrapper):
    """Ranks rows by how likely `estimator` is to get them wrong.

    `estimator` is any classifier or pipeline, and gets X as it is. If it is fitted (it has `classes_`), it is never
    changed, and `fit` takes labeled rows that it has not seen. Otherwise `fit` trains a copy, `estimator_`.

    `learner` replaces the second model of `cross-fitted`, and `mutants` takes the keys of the scenario's `mutants`.
    """

    def __init__(
        self,
        estimator: Any,
        method: str = "cross-fitted",
        *,
        learner: Any = None,
        mutants: dict[str, Any] | None = None,
        folds: int = 5,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.learner = learner
        self.mutants = mutants
        self.folds = folds
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_method(self.method, METHODS)
        if looks_fitted(self.learner):
            raise InputError("learner is trained here. Pass an unfitted one, such as its clone.")
        settings, study = validated(Mutants, self.mutants or {}), self._study(X, y)
        learner = study.strong_learner() if self.learner is None else Given(estimator=self.learner)
        second = study.cross_fit(learner) if self.method == "cross-fitted" else None
        self.ranking_ = learn(study, Given(estimator=self.estimator), [self.method], settings, second)
        self.estimator_ = self.ranking_.probe.target.estimator
        return self

    def score_samples(self, X: Any) -> Floats:
        """The higher, the likelier an error. For `cross-fitted`, the probability of one."""
        return self._scores(X)[1]

    def rank(self, X: Any) -> pd.DataFrame:
        """`rank`, `score` and the model's `prediction`, with the likeliest error first. The index is that of X."""
        predictions, scores = self._scores(X)
        first = order(scores, self.ranking_.probe.seed)
        columns = {"rank": np.argsort(first) + 1, "score": scores, "prediction": self.classes_[predictions]}
        return pd.DataFrame(columns, X.index if hasattr(X, "iloc") else None).iloc[first]

    def score(self, X: Any, y: Any) -> float:
        """The APFD on labeled rows."""
        check_consistent_length(X, y)
        predictions, scores = self._scores(X)
        names = np.array([spelling(label) for label in self.classes_])
        wrong = names[predictions] != [spelling(label) for label in column_or_1d(y)]
        return apfd(scores, wrong, self.ranking_.probe.seed)

    def _scores(self, X: Any) -> tuple[Ints, Floats]:
        inputs = self._inputs(X)
        sighting, scores = self.ranking_.scores(inputs, Threads(self.n_jobs))
        return sighting.predictions, scores[self.method]
