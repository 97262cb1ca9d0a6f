"""A torch module as one flat vector, and its training. Importing this module imports torch.

The vector holds the trainable parameters, then the float buffers that training changes, such as batch norm's running
mean and variance. Frozen parameters and other buffers are constants, made by the factory under seed 0.
"""

import traceback
from copy import deepcopy
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from twinloop.arrays import Floats, Ints
from twinloop.data.rows import Rows
from twinloop.errors import InputError
from twinloop.models.contract import Lesson, Training
from twinloop.models.device import CPU, chosen, pinned
from twinloop.models.neural import Neural, has_channels_last, module_shape

SCORING_ROWS = 64
PROBE_ROWS = 7


class Network:
    """Every training and scoring works on a copy of the module, so none leaves a trace for the next."""

    def __init__(self, model: Neural, shape: tuple[int, ...], classes: int) -> None:
        self._model, self._shape, self._classes = model, module_shape(shape), classes
        self._module = self._build(0)
        with pinned(0, CPU), torch.no_grad():
            (used := deepcopy(self._module)).train()
            used(self._probe())
        after = dict(used.named_buffers())
        self._statistics = [
            name
            for name, before in self._module.named_buffers()
            if before.is_floating_point() and not torch.equal(before, after[name])
        ]

    def initial(self, seed: int) -> Floats:
        return self._vector(self._build(seed))

    def train(self, lesson: Lesson, training: Training, device: torch.device | None = None) -> Floats:
        device, rows = device or chosen(), lesson.rows
        with pinned(lesson.seed, device), torch.enable_grad():
            module = self._loaded(lesson.start, device).train()
            parameters = _trainable(module)
            norms = [layer for layer in module.modules() if isinstance(layer, _BatchNorm) and layer.training]
            for batch in training.batches(len(rows), lesson.seed):
                # One row has no variance, so it is normalized by the running statistics.
                for layer in norms:
                    layer.train(len(batch) > 1)
                labels = torch.tensor(rows.y[batch], dtype=torch.int64, device=device)
                loss = nn.functional.cross_entropy(module(_inputs(rows, batch, device)), labels)
                gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
                with torch.no_grad():
                    if training.weight_decay:
                        torch._foreach_mul_(parameters, 1 - training.learning_rate * training.weight_decay)
                    share = len(batch) / min(training.batch_size, len(rows))
                    torch._foreach_add_(parameters, gradients, alpha=-training.learning_rate * share)
            with np.errstate(all="ignore"):
                return self._vector(module) - lesson.start

    def scores(self, weights: Floats, rows: Rows) -> Floats:
        with pinned(0, device := chosen()), torch.no_grad():
            module = self._loaded(weights, device).eval()
            batches = (slice(first, first + SCORING_ROWS) for first in range(0, len(rows), SCORING_ROWS))
            return torch.cat([module(_inputs(rows, batch, device)) for batch in batches]).cpu().numpy()

    def _build(self, seed: int) -> nn.Module:
        label = self._model.label
        with pinned(seed, CPU), torch.no_grad():
            module = self._model.build(self._shape, self._classes)
            if not isinstance(module, nn.Module):
                raise InputError(f"{label} returned {type(module).__name__}. Make it return a torch.nn.Module.")
            # This first call also gives lazy layers their weights.
            scores = module.to(CPU, torch.float32).eval()(self._probe())
        if not isinstance(scores, Tensor) or scores.shape != (PROBE_ROWS, self._classes):
            found = f"the shape {tuple(scores.shape)}" if isinstance(scores, Tensor) else f"a {type(scores).__name__}"
            raise InputError(
                f"For {PROBE_ROWS} rows, {label} gives {found}. Make it give one tensor of logits, with a column "
                f"for each of the data's classes: {(PROBE_ROWS, self._classes)}."
            )
        if (scores >= 0).all() and torch.allclose(scores.sum(1), torch.ones(())):
            raise InputError(f"{label} gives probabilities. Remove its last softmax: the loss takes logits.")
        if not _trainable(module):
            raise InputError(f"{label} has nothing to train. Give it a parameter with requires_grad=True.")
        return module

    def _probe(self) -> Tensor:
        return torch.rand(PROBE_ROWS, *self._shape, generator=torch.Generator().manual_seed(0))

    def _state(self, module: nn.Module) -> list[Tensor]:
        return [*_trainable(module), *map(module.get_buffer, self._statistics)]

    def _vector(self, module: nn.Module) -> Floats:
        return torch.cat([tensor.detach().reshape(-1) for tensor in self._state(module)]).cpu().numpy()

    def _loaded(self, weights: Floats, device: torch.device) -> nn.Module:
        state = self._state(module := deepcopy(self._module).to(device))
        with torch.no_grad():
            for tensor, values in zip(state, torch.tensor(weights).split([t.numel() for t in state]), strict=True):  # type: ignore[no-untyped-call]
                tensor.copy_(values.view(tensor.shape))
            # Attacks and aggregators do not know that a variance cannot be negative.
            for name in self._statistics:
                if name.endswith("running_var"):
                    module.get_buffer(name).clamp_(min=0)
        return module


network_of = lru_cache(maxsize=16)(Network)


@lru_cache(maxsize=64)
def rehearse(model: Neural, shape: tuple[int, ...], classes: int) -> None:
    """Build and train the user's module twice on made-up rows. Raises InputError if that fails or the two differ."""
    x = np.random.default_rng(0).random((PROBE_ROWS, np.prod(shape)), np.float32)
    rows = Rows(x, 1.0, np.arange(len(x)), np.arange(len(x)) % classes, ("",) * classes, shape)
    updates = []
    try:
        for network in (Network(model, shape, classes) for _ in range(2)):
            updates.append(network.train(Lesson(rows, network.initial(0), 0), Training(epochs=1), CPU))
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [
            frame for frame in frames if not frame.filename.startswith((*torch.__path__, str(Path(__file__).parent)))
        ]
        text = "".join([*traceback.format_list(own), *traceback.format_exception_only(error)]).rstrip()
        raise InputError(
            f"{model.label} must take float32 rows of the shape {module_shape(shape)} and score {classes} classes. "
            f"A factory is given these if it has parameters named `shape` and `classes`. It failed with:\n{text}"
        ) from None
    if not np.array_equal(updates[0], updates[1], equal_nan=True):
        raise InputError(
            f"{model.label} gave two results for one training, so honest twins would disagree. Keep no state outside "
            "the module, and draw random numbers from torch's global generator, which is seeded for you."
        )


def _trainable(module: nn.Module) -> list[Tensor]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def _inputs(rows: Rows, batch: Ints | slice, device: torch.device) -> Tensor:
    x = torch.from_numpy(rows.take(batch).x).view(-1, *rows.shape)
    x = x.permute(0, 3, 1, 2) if has_channels_last(rows.shape) else x.view(-1, *module_shape(rows.shape))
    # Always a copy: torch aligns its own memory, and MKL's last bits depend on the alignment.
    return x.to(device, copy=True, memory_format=torch.contiguous_format)
