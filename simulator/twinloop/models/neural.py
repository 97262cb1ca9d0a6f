"""Models that run on torch, which is imported on first use: a small convolutional network, and the user's module."""

import inspect
import math
from abc import abstractmethod
from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from twinloop.arrays import Floats
from twinloop.data.dataset import Dataset
from twinloop.data.encoding import Encoder
from twinloop.data.rows import Rows
from twinloop.errors import InputError
from twinloop.models.adapter import Adapter
from twinloop.models.contract import Lesson, Model, Training, Widths
from twinloop.scenario.code import parameters_of

if TYPE_CHECKING:
    from twinloop.models.network import Network

SUPPLIED = ("shape", "features", "classes")
"""The parameters of a user's factory that are filled in from the data."""


class Neural(Model):
    uses_gpu = True

    @abstractmethod
    def build(self, shape: tuple[int, ...], classes: int) -> Any:
        """A new torch module that maps (rows, *shape) to (rows, classes) logits."""

    def fingerprint(self) -> str:
        from twinloop.models import device

        return f"{super().fingerprint()}; {device.fingerprint()}"

    def initial(self, rows: Rows, seed: int) -> Floats:
        return self._network(rows).initial(seed)

    def train(self, lessons: Sequence[Lesson], training: Training) -> list[Floats]:
        network = self._network(lessons[0].rows)
        return [network.train(lesson, training) for lesson in lessons]

    def scores(self, weights: Floats, rows: Rows) -> Floats:
        return self._network(rows).scores(weights, rows)

    def _network(self, rows: Rows) -> Network:
        from twinloop.models.network import network_of

        return network_of(self, rows.shape, len(rows.classes))


class Cnn(Neural):
    """A small convolutional network for images.

    Each block is a padded convolution, 2 × 2 max pooling and ReLU. Dense ReLU layers and a softmax output follow.
    """

    name = "cnn"

    channels: Annotated[Widths, Field(min_length=1)] = (16, 32)
    """The filters of each block."""
    kernel: Annotated[int, Field(ge=1)] = 3
    """The side of a filter, an odd number."""
    hidden: Widths = (64,)
    """The width of each hidden dense layer."""

    def check(self, dataset: Dataset) -> None:
        if self.kernel % 2 == 0:
            raise InputError(f"model.kernel is {self.kernel}. Give an odd number, so that a filter has a center.")
        if len(shape := dataset.x.shape[1:]) not in (2, 3):
            raise InputError(f"cnn needs images, and a row of {dataset.name} has the shape {shape}. Use `model: mlp`.")
        if (side := min(module_shape(shape)[1:])) < 2 ** len(self.channels):
            raise InputError(
                f"Each of cnn's {len(self.channels)} blocks halves the image, which is {side} pixels across. "
                "Give fewer model.channels."
            )

    def build(self, shape: tuple[int, ...], classes: int) -> Any:
        from twinloop.models.convolution import Convolutional

        return Convolutional(shape, self.channels, self.kernel, (*self.hidden, classes))


class OwnModule(Neural, Adapter):
    """The user's torch module, or a function or class that makes one."""

    name = "torch"

    @staticmethod
    def keys_of(target: Any) -> Collection[str] | None:
        parameters = _parameters(target)
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return None
        return [parameter.name for parameter in parameters if parameter.name not in SUPPLIED]

    def check(self, dataset: Dataset) -> None:
        from twinloop.models.network import rehearse

        for parameter in _parameters(self.code.target):
            is_optional = parameter.default is not parameter.empty or str(parameter).startswith("*")
            if not is_optional and parameter.name not in (*(self.model_extra or ()), *SUPPLIED):
                raise InputError(
                    f"{self.label} needs {parameter.name!r}. Set model.{parameter.name}, or rename it to one of the "
                    f"parameters that are filled in from the data: {', '.join(SUPPLIED)}."
                )
        rehearse(self, Encoder.fit(dataset.x).shape, len(dataset.classes))

    def build(self, shape: tuple[int, ...], classes: int) -> Any:
        if is_module(target := self.code.target):
            return deepcopy(target)
        supplied = dict(zip(SUPPLIED, (shape, math.prod(shape), classes), strict=True))
        wanted = {
            parameter.name: supplied[parameter.name] for parameter in _parameters(target) if parameter.name in supplied
        }
        return target(**{**wanted, **(self.model_extra or {})})


def is_module(target: Any) -> bool:
    return hasattr(target, "state_dict") and not isinstance(target, type)


def _parameters(target: Any) -> list[inspect.Parameter]:
    return [] if is_module(target) else list(parameters_of(target).values())


def has_channels_last(shape: tuple[int, ...]) -> bool:
    """Whether a row of this shape is (height, width, channels), as image files are read."""
    return len(shape) == 3 and shape[2] <= 4 and shape[2] < shape[0]


def module_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape in which a module gets a row: an image is (channels, height, width)."""
    return (1, *shape) if len(shape) == 2 else (shape[2], *shape[:2]) if has_channels_last(shape) else shape
