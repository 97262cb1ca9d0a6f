"""The `model` key of the kinds that examine a classifier: scikit-learn's, XGBoost's, or the user's own."""

import sys
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from warnings import catch_warnings

from pydantic import ConfigDict, Field

from twinloop.arrays import Ints
from twinloop.errors import InputError, brief
from twinloop.methods.trained import Trained, fit, matched
from twinloop.scenario.schema import Component, Family, Name, folder_of

if TYPE_CHECKING:
    from twinloop.scenario.code import Code

Count = Annotated[int, Field(ge=1)]


class Classifier(Component):
    """If `is_fitted`, use `load`; otherwise `fit`. Give it encoded rows, or the data as it was read if `takes_raw`."""

    @property
    def is_fitted(self) -> bool:
        return False

    @property
    def takes_raw(self) -> bool:
        return False

    @abstractmethod
    def build(self, seed: int) -> Any:
        """A new, unfitted estimator with scikit-learn's interface, which uses one thread."""

    def fit(self, x: Any, y: Ints, classes: Sequence[str], seed: int, **parameters: Any) -> Trained:
        return fit(self.build(seed % 2**31), x, y, classes, **parameters)

    def load(self, classes: Sequence[str]) -> Trained:
        """The user's fitted model, with its classes matched to the data's."""
        raise TypeError(f"{self.label} is not a fitted model")

    def check(self, x: Any, classes: Sequence[str]) -> None:
        """Raise InputError unless a fitted model knows these classes and can score these raw rows."""


class Tree(Classifier):
    """A CART decision tree."""

    name = "tree"
    min_leaf: Count = 10
    """The fewest training rows in a leaf."""
    depth: Count | None = None
    """The greatest depth. By default, unlimited."""

    def build(self, seed: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(min_samples_leaf=self.min_leaf, max_depth=self.depth, random_state=seed)


class Forest(Classifier):
    """A random forest, fully grown by default."""

    name = "forest"
    trees: Count = 100
    """The number of trees."""
    min_leaf: Count = 1
    """The fewest training rows in a leaf."""

    def build(self, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(self.trees, min_samples_leaf=self.min_leaf, random_state=seed)


class Knn(Classifier):
    """A vote of the nearest training rows."""

    name = "knn"
    neighbors: Count = 5
    """k, the number of rows that vote."""

    def build(self, seed: int) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(self.neighbors)


class Logistic(Classifier):
    """Logistic regression with an L2 penalty."""

    name = "logistic"
    c: Annotated[float, Field(gt=0)] = 1.0
    """The inverse of the penalty's strength."""
    iterations: Count = 1000
    """The most steps of L-BFGS."""

    def build(self, seed: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=self.c, max_iter=self.iterations)

    def fit(self, x: Any, y: Ints, classes: Sequence[str], seed: int, **parameters: Any) -> Trained:
        # A limit that was set is meant, as in a paper's experiment.
        with catch_warnings(action="ignore" if "iterations" in self.model_fields_set else None):
            return super().fit(x, y, classes, seed, **parameters)


class NaiveBayes(Classifier):
    """Gaussian naive Bayes."""

    name = "naive-bayes"

    def build(self, seed: int) -> Any:
        from sklearn.naive_bayes import GaussianNB

        return GaussianNB()


class Xgboost(Classifier):
    """Gradient-boosted trees, with XGBoost's defaults."""

    name = "xgboost"
    trees: Count = 100
    """Boosting rounds."""
    depth: Count = 6
    """The greatest depth of a tree."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.3
    """The weight of each new tree."""
    column_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of the features that each tree draws."""

    def build(self, seed: int) -> Any:
        from xgboost import XGBClassifier

        return XGBClassifier(
            n_estimators=self.trees,
            max_depth=self.depth,
            learning_rate=self.learning_rate,
            colsample_bytree=self.column_share,
            random_state=seed,
            n_jobs=1,
        )


class Boosted(Classifier):
    """A strong learner for tables: the mean of two XGBoost models of different depth."""

    name = "boosted"

    def build(self, seed: int) -> Any:
        from twinloop.methods.strong import BoostedPair

        return BoostedPair(seed)


class Network(Classifier):
    """A strong learner for images: a neural network on the first principal components."""

    name = "network"

    def build(self, seed: int) -> Any:
        from twinloop.methods.strong import ComponentNetwork

        return ComponentNetwork(seed)


def strong_learner(shape: Sequence[int], classes: int) -> Classifier:
    """For encoded rows of this shape. Boosting grows a tree per class, too slowly if there are many features too."""
    return Network() if len(shape) > 1 or (classes > 2 and shape[0] * classes > 5000) else Boosted()


class Own(Classifier):
    """The user's estimator, or a class or function that returns one. Further keys are passed to it."""

    model_config = ConfigDict(extra="allow")

    name = "own"
    fitted: bool = False
    """The model is trained already. It is never refitted, gets the raw data, and all rows count as held out from it."""
    raw: bool = False
    """Train it on the data as it was read, such as a DataFrame for a pipeline that does its own encoding."""
    classes: tuple[Name, ...] | None = None
    """The data's name for each class of a fitted model, in the model's order. By default, its `classes_`."""

    @property
    def is_fitted(self) -> bool:
        return self.fitted

    @property
    def takes_raw(self) -> bool:
        return self.fitted or self.raw

    def build(self, seed: int) -> Any:
        if self.fitted:
            raise TypeError(f"{self.label} is fitted, and is never trained again")
        return seeded(self.code.target, seed)

    def load(self, classes: Sequence[str]) -> Trained:
        own = getattr(self.code.target, "classes_", None)
        if own is None and not self.classes:
            raise InputError(f"model: {self.label} has no `classes_`. Fit it, or list its classes in `model.classes`.")
        labels = list(range(len(self.classes or ())) if own is None else own)
        if self.classes and len(self.classes) != len(labels):
            raise InputError(f"model.classes: give one name for each of the model's classes, {brief(labels)}.")
        fix = f"In `model.classes`, list the data's name for each of {brief(labels)}, in that order."
        return matched(self.code, labels, self.classes or labels, classes, fix)

    def check(self, x: Any, classes: Sequence[str]) -> None:
        if self.fitted:
            model = self.load(classes)
            try:
                model.probabilities(x[:8])
                model.predict(x[:8])
            except Exception as error:
                raise InputError(
                    f"model: {self.label} cannot score the data ({type(error).__name__}: {error}). "
                    "It gets the rows as they were read, without the label and the columns in `data.ignore`."
                ) from None

    def made(self, folder: Path) -> "Code":
        """The estimator itself. So a run's id covers a model that was read from a file, and no node needs the file."""
        from unittest.mock import patch

        from twinloop.scenario.code import load_code

        model, parameters = self.code.target, self.model_extra or {}
        try:
            if isinstance(model, type) or not any(hasattr(model, name) for name in ("fit", "predict", "predict_proba")):
                with patch.object(sys, "path", [str(folder.absolute()), *sys.path]), chdir(folder):
                    model = model(**parameters)
            elif parameters and self.fitted:
                raise TypeError(f"a fitted model takes no {brief(parameters)}")
            elif parameters:
                from sklearn.base import clone

                model = clone(model).set_params(**parameters)
        except Exception as error:
            raise InputError(f"Making the model failed. {type(error).__name__}: {error}") from None
        if not (hasattr(model, "predict") or hasattr(model, "predict_proba")):
            raise InputError(f"It gives a {type(model).__name__}, which has neither `predict` nor `predict_proba`")
        if not (self.fitted or hasattr(model, "fit")):
            raise InputError("It has no `fit`. If it is trained already, add `fitted: true`")
        return replace(load_code(model, folder), label=self.label)


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which every `random_state` that was left open is `seed`."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    settings = copy.get_params() if hasattr(copy, "get_params") else {}
    if left_open := [key for key, value in settings.items() if key.endswith("random_state") and value is None]:
        copy.set_params(**dict.fromkeys(left_open, seed % 2**31))
    return copy


class Classifiers(Family[Classifier]):
    """Use as `model: Annotated[Classifier, Classifiers(default=Tree).validator] = DEFAULTS`."""

    def __init__(self, default: type[Classifier]) -> None:
        members = (Tree, Forest, Knn, Logistic, NaiveBayes, Xgboost, Boosted, Network)
        super().__init__(Classifier, *members, default=default, adapt=lambda _: Own)

    def _build_own(self, given: Any, parameters: dict[str, Any], context: dict[str, Any]) -> Classifier:
        component = super()._build_own(given, parameters, context)
        if isinstance(component, Own):
            made, key = (
                context.setdefault("classifiers", {}),
                (component.label, component.code.digest, repr(parameters)),
            )
            if key not in made:
                made[key] = component.made(folder_of(given, context))
            component._code = made[key]
        return component
