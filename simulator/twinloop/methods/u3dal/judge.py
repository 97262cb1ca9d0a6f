"""All that is fitted to the labels at one checkpoint, and what it makes of a point."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from twinloop.arrays import Floats, Ints
from twinloop.data.encoding import Encoder
from twinloop.errors import InputError
from twinloop.methods.classifiers import Classifier
from twinloop.methods.trained import Trained
from twinloop.methods.u3dal.models import Shaped
from twinloop.methods.u3dal.neighbors import Neighborhood
from twinloop.methods.u3dal.points import Points
from twinloop.methods.u3dal.policy import Policy
from twinloop.streams import derive

CHUNK = 512
"""Points judged at a time, which bounds the memory of the distances."""
NEIGHBOR_WEIGHT = 0.25
DIVERSITY_WEIGHT = 0.1

Reading = dict[str, NDArray[Any]]
"""A value per point: `prediction`, `confidence`, `uncertainty`, `diversity`, and a score under each method's name."""


class Judge:
    """It never changes, and what it makes of a point depends on no other point."""

    def __init__(self, policy: Policy, labeled: Points, y: Ints, classes: Sequence[str], initial: int) -> None:
        self.policy, self.y = policy, y
        self._encoder = Encoder.fit(labeled.x)
        features = self._features(labeled)
        self.model = policy.model and self._learn(policy.model, "model", labeled, features, classes)
        self.classes = self.model.classes if self.model else tuple(classes)
        embedding = self._embedding(labeled, features)
        self._neighborhood = Neighborhood(embedding, policy.neighbors, initial)
        if "second-opinion" in policy.methods:
            self._second = self._learn(policy.second_model, "second model", labeled, features, self.classes)
        self._detectors = {
            method: _detector(method, len(y), derive(policy.seed, method, len(y))).fit(embedding)
            for method in ("lof", "isolation-forest")
            if method in policy.methods
        }

    def predictions(self, points: Points, features: Floats | None = None) -> tuple[Ints, Floats]:
        """Each point's predicted class, and its (rows, classes) probabilities."""
        if not (self.model and self.policy.model):
            assert points.probabilities is not None
            return points.probabilities.argmax(axis=1), points.probabilities
        probabilities = self.model.probabilities(x := self._input(self.policy.model, points, features))
        if not np.isfinite(probabilities).all():
            raise InputError("The model gave a probability that is not a number.")
        # A deployed model may have a threshold of its own.
        return self.model.predict(x) if self.policy.model.is_fitted else probabilities.argmax(axis=1), probabilities

    def read(self, points: Points) -> Reading:
        return stacked([self._read(points.take(slice(at, at + CHUNK))) for at in range(0, len(points), CHUNK)])

    def _read(self, points: Points) -> Reading:
        features = self._features(points)
        prediction, probabilities = self.predictions(points, features)
        chosen = (np.arange(len(points)), prediction)
        known = len(self.model.labels) if self.model else probabilities.shape[1]
        uncertainty = np.minimum(entr(probabilities).sum(axis=1) / np.log(max(known, 2)), 1)
        embedding = self._embedding(points, features)
        diversity, nearest = self._neighborhood(embedding)
        scores = {"u3dal": diversity, "least-confident": uncertainty, "random": np.zeros(len(points))}
        scores |= {method: -detector.score_samples(embedding) for method, detector in self._detectors.items()}
        if "second-opinion" in self.policy.methods:
            support = self._second.probabilities(self._input(self.policy.second_model, points, features))[chosen]
            dissent = (self.y[nearest] != prediction[:, None]).mean(axis=1)
            scores["second-opinion"] = 1 - support + NEIGHBOR_WEIGHT * dissent + DIVERSITY_WEIGHT * diversity
        return {
            "prediction": prediction,
            "confidence": probabilities[chosen],
            "uncertainty": uncertainty,
            "diversity": diversity,
            **{method: scores[method] for method in self.policy.methods},
        }

    def _learn(
        self, model: Classifier, role: str, labeled: Points, features: Floats, classes: Sequence[str]
    ) -> Trained:
        if model.is_fitted:
            return model.load(classes)
        seed = derive(self.policy.seed, role, len(self.y))
        return model.fit(self._input(model, labeled, features), self.y, classes, seed)

    def _features(self, points: Points) -> Floats:
        """An absurd value is cut to one that is merely extreme, so that every score stays finite."""
        features = self._encoder.transform(points.x)
        return features.clip(-1e6, 1e6, out=features)

    def _input(self, model: Classifier, points: Points, features: Floats | None) -> Any:
        if model.takes_raw:
            return points.x if points.raw is None else points.raw
        features = self._features(points) if features is None else features
        return features.reshape(-1, *self._encoder.shape) if isinstance(model, Shaped) else features

    def _embedding(self, points: Points, features: Floats) -> Floats:
        """The user's, or else the model's, or else the encoded features."""
        if not (self.model and self.policy.model):
            found = points.x
        elif self.policy.embed:
            found = self.policy.embed(self.model.estimator, self._input(self.policy.model, points, features))
        elif hasattr(self.model.estimator, "embed"):
            found = self.model.estimator.embed(self._input(self.policy.model, points, features))
        else:
            return features
        embedding = np.ascontiguousarray(found.toarray() if hasattr(found, "toarray") else found, np.float32)
        if len(embedding) != len(points) or not np.isfinite(embedding).all():
            raise InputError("The embedding must have one row of finite numbers for each point.")
        return embedding.reshape(len(points), -1)


def stacked(readings: Sequence[Reading]) -> Reading:
    return {name: np.concatenate([reading[name] for reading in readings]) for name in readings[0]}


def candidates(reading: Reading, method: str, uncertainty: float) -> Floats:
    """The method's scores, with −∞ for each prediction that is not confident."""
    return np.where(reading["uncertainty"] < uncertainty, reading[method], -np.inf)


def _detector(method: str, rows: int, seed: int) -> Any:
    """With scikit-learn's defaults."""
    from sklearn.ensemble import IsolationForest
    from sklearn.neighbors import LocalOutlierFactor

    if method == "lof":
        return LocalOutlierFactor(min(20, rows - 1), novelty=True)
    return IsolationForest(random_state=seed % 2**31)
