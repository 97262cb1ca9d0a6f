"""Seeding, training and running torch networks. Importing this module imports torch.

Runs share a process, so pass `generator(seed, purpose)` to every draw. What can only use torch's global generator,
such as `nn.Dropout`, must run within `models.device.pinned`.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.adamw import adamw

from twinloop.arrays import Floats, Ints
from twinloop.methods.evasion import LossGradient, log_odds
from twinloop.methods.pixel_gradients import QuickPixelGradients
from twinloop.models.device import one_thread
from twinloop.streams import derive, stream


def generator(seed: int, purpose: str, *ids: int) -> torch.Generator:
    return torch.Generator().manual_seed(derive(seed, purpose, *ids))


def tensor(x: NDArray[Any]) -> Tensor:
    """As float32. Read-only arrays, such as those in Ray's object store, are copied."""
    return torch.from_numpy(np.require(x, np.float32, ["C", "W"]))


def seeded[M: nn.Module](network: M, seed: int) -> M:
    """Draw the weights of the dense and convolutional layers again, from torch's usual U(±1 / √fan-in)."""
    draws = generator(seed, "weights")
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.ConvTranspose2d):
            bound = layer.weight[0].numel() ** -0.5
            for parameter in layer.parameters():
                nn.init.uniform_(parameter, -bound, bound, draws)
    return network


def dense(*widths: int, activation: Callable[[], nn.Module] = nn.ReLU) -> nn.Sequential:
    """Dense layers from the first width to the last, with the activation between them. Pass it to `seeded`."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def batches(rows: int, size: int, seed: int) -> Iterator[Ints]:
    """Row positions without end: epoch after epoch, each shuffled anew and cut into batches of nearly equal size."""
    rng = stream(seed, "batches")
    while True:
        yield from np.array_split(rng.permutation(rows), -(-rows // size))


@one_thread()
def train(
    parameters: Iterable[Tensor],
    loss: Callable[[Ints, float], Tensor],
    *,
    rows: int,
    steps: int,
    seed: int,
    batch_size: int = 128,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.0,
) -> None:
    """Minimize `loss(positions of the batch, share of the training done)` with AdamW.

    The learning rate rises over the first twentieth of the steps, then falls in a straight line to nothing.
    """
    # The optimizer's class imports torch's compiler, which takes a second and prints a list of leaks at exit.
    weights = [weight for weight in parameters if weight.requires_grad]
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    counts = [torch.zeros(()) for _ in weights]
    update = partial(adamw, fused=True, amsgrad=False, maximize=False, beta1=0.9, beta2=0.99, eps=1e-8)
    for step, batch in enumerate(islice(batches(rows, batch_size, seed), steps)):
        found = torch.autograd.grad(loss(batch, step / steps), weights, materialize_grads=True)
        # The fused step takes each gradient to be laid out as its weight is.
        gradients = [torch.empty_like(weight).copy_(part) for weight, part in zip(weights, found, strict=True)]
        rate = learning_rate * min(20 * (step + 1) / steps, 1 - step / steps)
        with torch.no_grad():
            update(weights, gradients, means, squares, [], counts, lr=rate, weight_decay=weight_decay)


@one_thread()
def outputs(network: Callable[[Tensor], Tensor], x: NDArray[Any], batch_size: int = 256) -> Floats:
    with torch.no_grad():
        parts = [network(tensor(x[start : start + batch_size])) for start in range(0, len(x), batch_size)]
    return torch.cat(parts).numpy()


def loss_gradient(network: Callable[[Tensor], Tensor]) -> LossGradient:
    """What an evasion attack needs from a network that returns logits. No gradient reaches its weights."""

    def answer(x: Floats, y: Ints) -> tuple[Floats, Floats]:
        with torch.enable_grad(), QuickPixelGradients() if x.ndim > 2 else nullcontext():
            logits = network(rows := tensor(x).requires_grad_())
        values = logits.detach().numpy()
        (gradient,) = torch.autograd.grad(logits, rows, torch.from_numpy(log_odds(values, y)[1]))
        return values, gradient.numpy()

    return answer
