"""The purifier as a scikit-learn class."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import nn

from twinloop.arrays import Floats, Ints
from twinloop.errors import InputError
from twinloop.methods import networks
from twinloop.methods.intrinsic_dimension import purification
from twinloop.methods.intrinsic_dimension.estimator import IntrinsicDimension
from twinloop.methods.intrinsic_dimension.inputs import Scale
from twinloop.methods.intrinsic_dimension.models import default_model
from twinloop.methods.intrinsic_dimension.settings import CLASSIFIER_STEPS, Attacking, Purifying
from twinloop.methods.parameters import check_method, seed_of, validated

METHODS = ("hardened", "plain")


class Purifier(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """An autoencoder to put in front of a classifier. `transform` returns rows in the shape and units of `X`.

    `classifier` is a trained torch module, which is not changed. It gets rows in the units of `X`, images channels
    first, and returns a logit for each class of `y` in sorted order. Without one, a small network is trained on (X, y).
    `hardened` protects that classifier and no other; `plain` needs neither it nor `y`.

    `epsilon` is the L∞ budget to train against, as a share of the range of `X`, so the columns must share a unit.
    The other parameters are the scenario's `purifier` keys. After `fit`, `dimension_` is the latent size, and
    `network_` is purifier and classifier as one torch module on rows in [0, 1], for attacks of your own.
    """

    def __init__(
        self,
        classifier: nn.Module | None = None,
        *,
        method: str = "hardened",
        epsilon: float = 0.1,
        dimension: int | None = None,
        steps: int = 1000,
        attack_steps: int = 3,
        fidelity: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.classifier = classifier
        self.method = method
        self.epsilon = epsilon
        self.dimension = dimension
        self.steps = steps
        self.attack_steps = attack_steps
        self.fidelity = fidelity
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        check_method(self.method, METHODS)
        if y is None and self.method == "hardened":
            raise InputError("`hardened` is trained against attacks on the true classes. Pass y, or method='plain'.")
        settings = validated(Purifying, {key: getattr(self, key) for key in Purifying.model_fields})
        epsilon, seed = validated(Attacking, {"epsilon": self.epsilon}).epsilon, seed_of(self.random_state)
        given = validate_data(self, X, allow_nd=True) if y is None else validate_data(self, X, y, allow_nd=True)[0]
        self._scale = Scale.fit(given, by_column=False)
        x = self._scale.to_unit(given)
        self.classes_, labels = np.unique([] if y is None else np.ravel(y), return_inverse=True)
        classifier = [] if y is None else [self._classifier(x, labels, seed)]
        estimate = self.dimension or IntrinsicDimension(random_state=seed).fit(given).dimension_
        self.dimension_ = settings.size(self.method, estimate, len(self.classes_))
        if self.method == "plain":
            purifier = purification.fit_plain(x, self.dimension_, settings, seed)
        else:
            purifier = purification.fit_hardened(x, labels, classifier[0], self.dimension_, epsilon, settings, seed)
        self.network_ = nn.Sequential(purifier, *classifier).eval()
        return self

    def transform(self, X: Any) -> Floats:
        x = self._unit(X)
        return self._scale.from_unit(networks.outputs(self.network_[0], x))

    def predict(self, X: Any) -> Any:
        """The classifier's class for each purified row."""
        x = self._unit(X)
        if not len(self.classes_):
            raise InputError("This purifier was fitted without classes. Pass y to `fit`.")
        return self.classes_[networks.outputs(self.network_, x).argmax(axis=1)]

    def score(self, X: Any, y: Any) -> float:
        """The accuracy of `predict`."""
        return float(np.mean(self.predict(X) == np.ravel(y)))

    def _classifier(self, x: Floats, y: Ints, seed: int) -> nn.Module:
        classes = len(self.classes_)
        if classes < 2:
            raise InputError("y has one class only, so there is nothing to attack.")
        if self.classifier is None:
            return purification.fit_classifier(default_model(self._scale.shape), x, y, classes, CLASSIFIER_STEPS, seed)
        if not isinstance(self.classifier, nn.Module):
            raise InputError(
                f"The attacks need gradients: give a torch module, not a {type(self.classifier).__name__}."
            )
        network = purification.Rescaled(deepcopy(self.classifier), self._scale.low, self._scale.span)
        if (found := networks.outputs(purification.frozen(network), x[:2]).shape[1:]) != (classes,):
            raise InputError(f"y has {classes} classes, but the classifier gives logits of the shape {found}.")
        return network

    def _unit(self, X: Any) -> Floats:
        check_is_fitted(self)
        x = validate_data(self, X, allow_nd=True, reset=False)
        if x.shape[1:] != self._scale.shape:
            raise InputError(f"These rows have the shape {x.shape[1:]}, and the training rows {self._scale.shape}.")
        return self._scale.to_unit(x)
