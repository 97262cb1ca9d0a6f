"""The user's own classifier in a scenario, and the family that takes it beside the built-in ones."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict

from twinloop.errors import InputError, brief
from twinloop.methods.classifiers import BUILT_IN, Classifier
from twinloop.methods.trained import Trained, looks_fitted, matched, seeded
from twinloop.scenario.schema import Family, Name, folder_of

if TYPE_CHECKING:
    from twinloop.scenario.code import Code


def called_in(folder: Path, function: Callable[..., Any], parameters: Mapping[str, Any]) -> Any:
    """So that the function finds the files and modules that lie beside the scenario."""
    from unittest.mock import patch

    with patch.object(sys, "path", [str(folder.absolute()), *sys.path]), chdir(folder):
        return function(**parameters)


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

    def made(self, folder: Path) -> Code:
        """The estimator itself. So a run's id covers a model that was read from a file, and no node needs the file."""
        from twinloop.scenario.code import load_code

        model, parameters = self.code.target, self.model_extra or {}
        try:
            if isinstance(model, type) or not any(hasattr(model, name) for name in ("fit", "predict", "predict_proba")):
                model = called_in(folder, model, parameters)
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
        if looks_fitted(model) and "fitted" not in self.model_fields_set:
            raise InputError(
                "It is trained already. Add `fitted: true` to use it as it is, or `fitted: false` to train a new copy"
            )
        return replace(load_code(model, folder), label=self.label)


class Classifiers(Family[Classifier]):
    """Use as `model: Annotated[Classifier, Classifiers(default=Tree).validator] = DEFAULTS`."""

    def __init__(self, *further: type[Classifier], default: type[Classifier]) -> None:
        super().__init__(Classifier, *BUILT_IN, *further, default=default, adapt=lambda _: Own)

    def _build_own(self, given: Any, parameters: dict[str, Any], context: dict[str, Any]) -> Classifier:
        component = super()._build_own(given, parameters, context)
        if isinstance(component, Own):
            made = context.setdefault("classifiers", {})
            key = component.label, component.code.digest, repr(parameters)
            if key not in made:
                made[key] = component.made(folder_of(given, context))
            component._code = made[key]
        return component
