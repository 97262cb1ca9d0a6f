"""A method as a whole: an ensemble, a way to read its scores as probabilities, and a rule for the action."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinloop.arrays import Bools, Floats, Ints
from twinloop.backend import Backend
from twinloop.methods.classifiers import Classifier
from twinloop.methods.decision import ensembles
from twinloop.methods.decision.settings import Rules
from twinloop.methods.decision.stakes import Problem, Stakes
from twinloop.methods.decision.uncertainty import class_shares, minimum_prediction_deviation
from twinloop.methods.study import Inputs, Study, by_block


@dataclass(frozen=True, eq=False)
class Belief:
    probabilities: Floats
    """(rows, classes)"""
    deviation: Floats
    """(rows,) the minimum prediction deviation."""


@dataclass(frozen=True, eq=False)
class Policy:
    method: str
    ensemble: ensembles.Ensemble
    problem: Problem
    rules: Rules

    def believe(self, inputs: Inputs, backend: Backend) -> Belief:
        return Belief(*map(np.concatenate, zip(*by_block(backend, self._read, inputs), strict=True)))

    def _read(self, inputs: Inputs) -> tuple[Floats, Floats]:
        scores, settings = self.ensemble.scores(inputs), self.rules.bootstrap
        if self.method == "uncertainty":
            probabilities = class_shares(scores, self.problem.harmful, settings.threshold, settings.distribution)
        elif self.method == "calibrated":
            # The model of all the rows does better than the mean of the folds', which serve only for the deviation.
            probabilities = scores[0]
        else:
            probabilities = scores.mean(axis=0, dtype=np.float64)
        return probabilities, minimum_prediction_deviation(scores)

    def deferred(self, belief: Belief) -> Bools:
        return belief.deviation > (self.rules.defer.above if self.rules.defer else np.inf)

    def act(self, belief: Belief, stakes: Stakes) -> Ints:
        """Each row's position in the actions. Of equally good actions, the first is taken."""
        p = belief.probabilities
        takes_likeliest = self.method in ("traditional", "cost-sensitive")
        actions: Ints = (stakes.incurred(p.argmax(axis=1)) if takes_likeliest else stakes.expected(p)).argmin(axis=1)
        if self.rules.defer:
            actions[self.deferred(belief)] = self.problem.actions.index(self.rules.defer.action)
        return actions

    def explain(self, belief: Belief, stakes: Stakes, classes: Sequence[str]) -> dict[str, Any]:
        """The columns of the per-row output."""
        actions, p = np.array(self.problem.actions), belief.probabilities
        columns = {
            "action": actions[self.act(belief, stakes)],
            **{f"loss_{action}": loss for action, loss in zip(actions, stakes.expected(p).T, strict=True)},
            "uncertainty": belief.deviation,
            **({"deferred": self.deferred(belief)} if self.rules.defer else {}),
            **{f"probability_{name}": chance for name, chance in zip(classes, p.T, strict=True)},
        }
        if self.rules.objectives:
            sets, which = np.unique(stakes.pareto(p), axis=0, return_inverse=True)
            columns["pareto"] = np.array([", ".join(actions[members]) for members in sets])[which.ravel()]
            for objective, losses in zip(self.problem.objectives, stakes.expected_by_objective(p), strict=True):
                columns |= {f"loss_{action}_{objective}": loss for action, loss in zip(actions, losses.T, strict=True)}
        return columns


def learn(
    study: Study,
    methods: Sequence[str],
    model: Classifier,
    learner: Classifier,
    problem: Problem,
    stakes: Stakes,
    rules: Rules,
) -> dict[str, Policy]:
    """`stakes` are those of the study's rows. Methods that differ only in their rule share their ensemble."""
    trained: dict[str, ensembles.Ensemble] = {}
    if "calibrated" in methods:
        trained["calibrated"] = ensembles.calibrated(study, learner)
    if {"uncertainty", "bagged-mean"} & set(methods):
        trained["uncertainty"] = trained["bagged-mean"] = ensembles.bootstrap(study, model, rules.bootstrap)
    if {"expected-loss", "traditional"} & set(methods):
        trained["expected-loss"] = trained["traditional"] = ensembles.single(study, model, [None])[0]
    if "cost-sensitive" in methods:
        trained["cost-sensitive"] = ensembles.single(study, model, [stakes.class_weights()])[0]
    return {method: Policy(method, trained[method], problem, rules) for method in methods}
