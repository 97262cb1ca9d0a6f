"""The models behind the methods. Each is an ensemble, if only of one, that gives (members, rows, classes) scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from twinloop.arrays import Floats, Ints
from twinloop.backend import Shared
from twinloop.data.dataset import take
from twinloop.methods.classifiers import Classifier, Tree
from twinloop.methods.decision.settings import Bootstrap
from twinloop.methods.pool import Pool
from twinloop.methods.study import Form, Inputs, Study, form_of
from twinloop.methods.trained import Trained
from twinloop.streams import derive, stream


class Ensemble(Protocol):
    def scores(self, inputs: Inputs) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Members:
    models: list[Trained]
    form: Form
    pool: Pool | None = None

    def scores(self, inputs: Inputs) -> Floats:
        each = (model.probabilities(inputs.form(self.form)) for model in self.models)
        return np.array([self.pool([scores]) if self.pool else scores for scores in each])


@dataclass(frozen=True, eq=False)
class BinnedTrees:
    """CART trees for two classes, grown by XGBoost's histogram method. Each round of a booster is one member."""

    boosters: list[Any]

    def scores(self, inputs: Inputs) -> Floats:
        from xgboost import DMatrix

        rows = DMatrix(inputs.encoded, nthread=1)
        later = np.array(
            [
                booster.predict(rows, iteration_range=(member, member + 1))
                for booster in self.boosters
                for member in range(booster.num_boosted_rounds())
            ]
        ).clip(0, 1)
        return np.stack([1 - later, later], axis=-1)


def single(study: Study, model: Classifier, class_weights: Sequence[Floats | None]) -> list[Members]:
    """A model on all the training rows for each of the weights. A fitted model is used as it is."""
    if model.is_fitted:
        return [Members([model.load(study.dataset.classes)], "raw")]
    calls = [(model, study.shared, study.y, study.classes, study.seed, weights) for weights in class_weights]
    return [Members([trained], form_of(model)) for trained in study.backend.map(_weighted, calls)]


def calibrated(study: Study, model: Classifier) -> Members:
    """The model of all the rows and then the folds', calibrated on held-out rows. For a fitted model, all are."""
    if model.is_fitted:
        trained = model.load(study.dataset.classes)
        return Members([trained], "raw", Pool.fit([trained.probabilities(study.inputs.raw)], study.y, [1]))
    folds = study.cross_fit(model)
    return Members(folds.members, folds.form, Pool.fit([folds.probabilities], study.y[folds.held], [1]))


def bootstrap(study: Study, model: Classifier, settings: Bootstrap) -> Ensemble:
    """A member depends on the seed and its number alone, however the members are divided among tasks."""
    batches = np.array_split(np.arange(settings.members), min(settings.members, study.backend.lanes))
    calls = [(model, study.shared, study.y, study.classes, study.seed, batch) for batch in batches]
    if type(model) is Tree and len(study.classes) == 2 and not settings.exact:
        return BinnedTrees(study.backend.map(_binned_trees, calls))
    return Members([member for batch in study.backend.map(_members, calls) for member in batch], form_of(model))


def _resample(rows: int, seed: int, member: int) -> Ints:
    """How often each row is drawn."""
    return np.bincount(stream(seed, "bootstrap", member).integers(0, rows, rows), minlength=rows)


def _members(
    model: Classifier, inputs: Shared[Inputs], y: Ints, classes: Sequence[str], seed: int, members: Ints
) -> list[Trained]:
    x, takes_weights = inputs.get().form(form_of(model)), has_fit_parameter(model.build(0), "sample_weight")
    trained = []
    for member in members:
        counts = _resample(len(y), seed, member)
        rows = np.flatnonzero(counts) if takes_weights else np.repeat(np.arange(len(y)), counts)
        weights = {"sample_weight": counts[rows]} if takes_weights else {}
        trained.append(model.fit(take(x, rows), y[rows], classes, derive(seed, "member", member), **weights))
    return trained


def _binned_trees(
    model: Tree, inputs: Shared[Inputs], y: Ints, classes: Sequence[str], seed: int, members: Ints
) -> Any:
    """With gradient −count × y and Hessian count, a split's gain is its fall in Gini impurity, a leaf's value is its
    share of the later class, and its weight is its number of resampled rows. The features are binned once."""
    import xgboost

    rows = xgboost.QuantileDMatrix(inputs.get().encoded, nthread=1)
    cart = {"max_depth": model.depth or 0, "min_child_weight": model.min_leaf, "eta": 1, "lambda": 0, "base_score": 0}
    booster = xgboost.Booster({**cart, "nthread": 1}, [rows])
    for step, member in enumerate(members):
        counts = _resample(len(y), seed, member).astype(np.float32)
        booster.boost(rows, step, grad=-counts * y.astype(np.float32), hess=counts)
    return booster.reset()


def _weighted(
    model: Classifier, inputs: Shared[Inputs], y: Ints, classes: Sequence[str], seed: int, class_weights: Floats | None
) -> Trained:
    x, model_seed = inputs.get().form(form_of(model)), derive(seed, "model")
    if class_weights is None:
        return model.fit(x, y, classes, model_seed)
    weights = class_weights[y] / class_weights[y].mean()
    if has_fit_parameter(model.build(0), "sample_weight"):
        return model.fit(x, y, classes, model_seed, sample_weight=weights)
    rows = stream(seed, "weighted rows").choice(len(y), len(y), p=weights / len(y))
    return model.fit(take(x, rows), y[rows], classes, model_seed)
