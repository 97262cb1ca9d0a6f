"""Watching the target on rows without their labels: what it predicts, and which mutants disagree."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from twinloop.arrays import Bools, Floats, Ints
from twinloop.data.dataset import Table
from twinloop.methods.mlprior import model_mutants
from twinloop.methods.mlprior.input_mutants import Blanks
from twinloop.methods.mlprior.neighbors import Electorate
from twinloop.methods.mlprior.settings import Mutants
from twinloop.methods.study import Form, Inputs
from twinloop.methods.trained import Trained
from twinloop.streams import stream

PREDICT_THE_LIKELIEST = ("GaussianNB", "XGBClassifier", "RandomForestClassifier", "ExtraTreesClassifier")
"""For these, a call of `predict` would repeat the pass that gave the probabilities."""


@dataclass(frozen=True, eq=False)
class Sighting:
    probabilities: Floats
    """(rows, classes)"""
    predictions: Ints
    """(rows,)"""
    models: Bools
    """(rows, model mutants): whether the prediction changed."""
    inputs: Bools
    """(rows, input mutants)"""

    def assurance(self) -> Floats:
        """(rows, 3): the probability of the predicted class, and the shares of the two kinds of mutant that agree."""
        agreeing = [1 - (bits.sum(axis=1) + 0.5) / (bits.shape[1] + 1) for bits in (self.models, self.inputs)]
        return np.column_stack([self.probabilities[np.arange(len(self.predictions)), self.predictions], *agreeing])

    @classmethod
    def join(cls, parts: Sequence[Sighting]) -> Sighting:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Probe:
    """A target with its mutants, which follow from the seed and so are the same for any rows."""

    target: Trained
    form: Form
    blanks: Blanks
    settings: Mutants
    seed: int

    def __call__(self, inputs: Inputs, *, mutate: bool = True) -> Sighting:
        x = inputs.form(self.form)
        if not mutate:
            nothing = np.empty((len(x), 0), bool)
            return Sighting(self.target.probabilities(x), self.target.predict(x), nothing, nothing)
        probabilities, predictions, models = self.mutate_model(x)
        return Sighting(probabilities, predictions, models, self.mutate_inputs(x, predictions))

    def mutate_model(self, x: Table) -> tuple[Floats, Ints, Bools]:
        """The probabilities, the predictions and the bits. Of a pipeline, the last step is mutated."""
        x, model, positions = self._transformed(x), self._model, self.target.positions
        last, rule = replace(self.target, source=model), model_mutants.rule_for(model)
        drawn = model_mutants.draw(model, self.settings, stream(self.seed, "models"))
        if self._electorate:
            votes = self._electorate.votes(x, [model.n_neighbors, *drawn])
            own, mutants = votes[model.n_neighbors] / model.n_neighbors, np.array([votes[k].argmax(1) for k in drawn])
            probabilities = own @ np.eye(len(last.classes))[positions]
        else:
            own = (probabilities := last.probabilities(x))[:, positions]
            if rule == "threshold":
                mutants = model_mutants.threshold(own if len(positions) > 1 else own * [1, 0], drawn)
            else:
                mutants = (model_mutants.tree if rule == "tree" else model_mutants.linear)(model, x, drawn)
        if rule != "threshold" or type(model).__name__ in PREDICT_THE_LIKELIEST:
            chosen = own.argmax(axis=1)
        else:
            chosen = (last.predict(x)[:, None] == positions).argmax(axis=1)
        return probabilities, positions[chosen], (mutants != chosen.astype(mutants.dtype)).T

    def mutate_inputs(self, x: Table, predictions: Ints) -> Bools:
        count = self.settings.inputs or (5 if self._electorate else 20)
        masks = self.blanks.draw(count, self.settings.columns, stream(self.seed, "inputs"))
        distinct, which = np.unique(masks, axis=0, return_inverse=True)
        changed = np.zeros((len(distinct), len(x)), bool)
        for bits, mask in zip(changed, distinct, strict=True):
            rows, mutant = self.blanks.mutate(x, mask)
            if len(rows):
                bits[rows] = self._predict(mutant) != predictions[rows]
        return changed[which.ravel()].T

    def _predict(self, x: Table) -> Ints:
        if not self._electorate:
            return self.target.predict(x)
        [votes] = self._electorate.votes(self._transformed(x), [self._model.n_neighbors]).values()
        return self.target.positions.take(np.asarray(votes.argmax(axis=1)))

    def _transformed(self, x: Any) -> Any:
        for step in _steps(self.target.estimator)[:-1]:
            x = step.transform(x)
        return x

    @property
    def _model(self) -> Any:
        return _steps(self.target.estimator)[-1]

    @cached_property
    def _electorate(self) -> Electorate | None:
        return Electorate(self._model) if model_mutants.rule_for(self._model) == "neighbors" else None


def _steps(estimator: Any) -> list[Any]:
    if type(estimator) is not Pipeline:
        return [estimator]
    *before, last = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [*before, *_steps(last)]
