"""The `model` key: the classifier that is attacked and defended. An attack needs its gradient, so it is in torch."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from twinloop.data.dataset import Dataset
from twinloop.errors import InputError
from twinloop.methods.own import called_in
from twinloop.models.contract import Widths
from twinloop.models.neural import Cnn, Neural, OwnModule, is_module, module_shape
from twinloop.scenario.schema import Family, folder_of


class Mlp(Neural):
    """Dense ReLU layers."""

    name = "mlp"
    hidden: Widths = (128, 64)
    """The width of each hidden layer."""

    def build(self, shape: tuple[int, ...], classes: int) -> Any:
        from torch import nn

        from twinloop.methods.networks import dense

        return nn.Sequential(nn.Flatten(), *dense(prod(shape), *self.hidden, classes))


class Own(OwnModule):
    """The user's torch module, or a function or class that makes one. It gives a logit for each class."""

    fitted: bool = False
    """It is trained already, and is not changed. It gets a table's own numbers, or images with bytes divided by 255."""

    def check(self, dataset: Dataset) -> None:
        if not self.fitted:
            return super().check(dataset)
        import torch

        if not isinstance(dataset.x, np.ndarray) and any(kind.kind != "f" for kind in dataset.x.dtypes):
            raise InputError("model: a fitted module takes numbers only. List the other columns in `data.ignore`.")
        shape, classes = module_shape(dataset.x.shape[1:]), len(dataset.classes)
        needs = f"model: {self.label} must turn float32 rows of the shape {shape} into {classes} differentiable logits"
        try:
            logits = self.build(shape, classes).eval()(rows := torch.zeros(2, *shape, requires_grad=True))
            torch.autograd.grad(logits.sum(), rows)
        except Exception as error:
            raise InputError(f"{needs}. It failed with {type(error).__name__}: {error}") from None
        if logits.shape != (2, classes):
            raise InputError(f"{needs}, and gives the shape {tuple(logits.shape[1:])}.")
        if (logits >= 0).all() and torch.allclose(logits.sum(dim=1), torch.ones(2)):
            raise InputError(f"{needs}. It gives probabilities, which weaken the attacks. Remove its softmax.")
        return None


def _adapter(target: Any) -> type[Neural]:
    if not callable(target) or hasattr(target, "get_params"):
        raise InputError("The attacks need gradients. Give a torch module, or a function or class that makes one")
    return Own


class Networks(Family[Neural]):
    def _build_own(self, given: Any, parameters: dict[str, Any], context: dict[str, Any]) -> Neural:
        """A fitted module is loaded now, so that a run's id covers its weights and no node needs its file."""
        from twinloop.scenario.code import load_code

        model = super()._build_own(given, parameters, context)
        if isinstance(model, Own) and model.fitted and not is_module(model.code.target):
            folder = folder_of(given, context)
            try:
                module = called_in(folder, model.code.target, model.model_extra or {})
            except Exception as error:
                raise InputError(f"Loading the model failed. {type(error).__name__}: {error}") from None
            if not hasattr(module, "state_dict"):
                raise InputError(f"The attacks need gradients, so give a torch module, not a {type(module).__name__}")
            model._code = replace(load_code(module, folder), label=model.label)
        return model


MODELS = Networks(Neural, Cnn, Mlp, default=Cnn, adapt=_adapter)
MODELS.role = "model"


def default_model(shape: tuple[int, ...]) -> Neural:
    return Cnn() if len(shape) in (2, 3) and min(module_shape(shape)[1:]) >= 4 else Mlp()
