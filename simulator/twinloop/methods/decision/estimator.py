"""Decision theory as a scikit-learn-style class."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_consistent_length, column_or_1d

from twinloop.arrays import Floats
from twinloop.errors import InputError
from twinloop.methods.classifiers import Classifier, Tree
from twinloop.methods.decision.policy import Belief, learn
from twinloop.methods.decision.settings import METHODS, OTHERS, RETRAINING, Rules
from twinloop.methods.decision.stakes import Problem, Stakes, position
from twinloop.methods.parameters import check_method, validated
from twinloop.methods.threads import Threads
from twinloop.methods.wrapping import Given, Wrapper


class Decider(ClassifierMixin, Wrapper):  # type: ignore[misc]
    """Chooses the action of least expected loss for each row.

    `estimator` is any probabilistic classifier or pipeline, and gets X as it is. If it is fitted (it has `classes_`),
    it is never changed, and `fit` takes labeled rows that it has not seen. With none, X is encoded for a strong
    learner under `calibrated`, and for the paper's tree under the other methods.

    `losses`, `objectives`, `harmful`, `defer` and `bootstrap` are as in a scenario. With no losses, the actions are the
    classes, and a mistake costs 1.
    """

    def __init__(
        self,
        estimator: Any = None,
        losses: dict[Any, Any] | None = None,
        method: str = "calibrated",
        *,
        objectives: dict[str, Any] | None = None,
        harmful: Any = None,
        defer: dict[str, Any] | None = None,
        bootstrap: dict[str, Any] | None = None,
        folds: int = 5,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.losses = losses
        self.method = method
        self.objectives = objectives
        self.harmful = harmful
        self.defer = defer
        self.bootstrap = bootstrap
        self.folds = folds
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_method(self.method, METHODS)
        study = self._study(X, y, encode=self.estimator is None)
        model: Classifier = Given(estimator=self.estimator)
        if self.estimator is None:
            model = study.strong_learner() if self.method == "calibrated" else Tree()
        if model.is_fitted and self.method in RETRAINING:
            raise InputError(f"{self.method} trains copies of the estimator. Pass an unfitted one, such as its clone.")
        plain = {label: {label: 0, OTHERS: 1} for label in self.classes_.tolist()}
        losses = plain if self.losses is None and self.objectives is None else self.losses
        harmful = None if self.harmful is None else str(self.harmful)
        given = {"objectives": self.objectives, "defer": self.defer, "bootstrap": self.bootstrap or {}}
        rules = validated(Rules, {"losses": losses, "harmful": harmful, **given})
        problem = Problem.pose(rules, study.classes, study.y, study.dataset.x)
        stakes = problem.stakes(study.dataset.x)
        self.policy_ = learn(study, [self.method], model, model, problem, stakes, rules)[self.method]
        names = list(losses or problem.actions)
        self.actions_ = np.array(names, None if len(set(map(type, names))) == 1 else object)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's action."""
        belief, stakes = self._assess(X)
        actions: NDArray[Any] = self.actions_[self.policy_.act(belief, stakes)]
        return actions

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of `classes_` that enter the expected loss."""
        inputs = self._inputs(X)
        return self.policy_.believe(inputs, Threads(self.n_jobs)).probabilities

    def decide(self, X: Any) -> pd.DataFrame:
        """The `action`, each action's expected loss, the `uncertainty` and the probabilities, with the index of X."""
        belief, stakes = self._assess(X)
        columns = self.policy_.explain(belief, stakes, self._class_names())
        columns["action"] = self.actions_[self.policy_.act(belief, stakes)]
        return pd.DataFrame(columns, X.index if hasattr(X, "iloc") else None)

    def score(self, X: Any, y: Any) -> float:
        """Minus the mean loss, so that more is better."""
        check_consistent_length(X, y)
        belief, stakes = self._assess(X)
        labels, which = np.unique(column_or_1d(y), return_inverse=True)
        truth = np.array([position(str(label), self._class_names(), "y") for label in labels])[which]
        return -float(stakes.incurred(truth)[np.arange(len(truth)), self.policy_.act(belief, stakes)].mean())

    def _class_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.classes_))

    def _assess(self, X: Any) -> tuple[Belief, Stakes]:
        inputs = self._inputs(X)
        return self.policy_.believe(inputs, Threads(self.n_jobs)), self.policy_.problem.stakes(inputs.raw)
