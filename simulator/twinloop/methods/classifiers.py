"""The `model` key of the kinds that examine a classifier: its contract, and scikit-learn's and XGBoost's."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any
from warnings import catch_warnings

from pydantic import Field

from twinloop.arrays import Ints
from twinloop.methods.trained import Trained, fit
from twinloop.scenario.schema import Component, Count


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

        return LogisticRegression(alpha=1 / self.c, max_iter=self.iterations)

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
        from xgboost.sklearn import XGBClassifier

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


BUILT_IN = (Tree, Forest, Knn, Logistic, NaiveBayes, Xgboost, Boosted, Network)


def strong_learner(shape: Sequence[int], classes: int) -> Classifier:
    """For encoded rows of this shape. Boosting grows a tree per class, too slowly if there are many features too."""
    return Network() if len(shape) > 1 or (classes > 2 and shape[0] * classes > 5000) else Boosted()
