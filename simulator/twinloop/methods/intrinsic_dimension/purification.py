"""Training the classifier, and the autoencoder in front of it. Rows are float32 in [0, 1], images channels first."""

from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from twinloop.arrays import Floats, Ints
from twinloop.methods import networks
from twinloop.methods.evasion import Pgd
from twinloop.methods.intrinsic_dimension.settings import PURIFIER_WIDTH, Purifying
from twinloop.methods.networks import tensor
from twinloop.models.device import CPU, pinned
from twinloop.models.neural import Neural
from twinloop.streams import derive, stream


def autoencoder(x: Floats, size: int, seed: int) -> nn.Module:
    """From rows to rows, through a code of `size` numbers. An image is first halved until it is 8 pixels or fewer."""
    layers: list[nn.Module] = []
    reduced = shape = x.shape[1:]
    while len(reduced) == 3 and min(reduced[1:]) > 8:
        channels = min(16 * 2 ** (len(layers) // 2), 64)
        layers += [nn.Conv2d(reduced[0], channels, 4, stride=2, padding=1), nn.ReLU()]
        reduced = (channels, reduced[1] // 2, reduced[2] // 2)
    encoder = nn.Sequential(*layers, nn.Flatten(), *networks.dense(prod(reduced), PURIFIER_WIDTH, size))
    decoder = nn.Sequential(*networks.dense(size, PURIFIER_WIDTH, prod(shape)), nn.Sigmoid(), nn.Unflatten(1, shape))
    network = networks.seeded(nn.Sequential(encoder, decoder), derive(seed, "purifier"))
    # The output starts at the mean row.
    decoder[-3].bias = nn.Parameter(tensor(x[:2000].mean(axis=0)).flatten().logit(0.01))
    return network


class Rescaled(nn.Module):
    """A network that takes rows in units of its own, made to take them in [0, 1]."""

    def __init__(self, network: nn.Module, low: Any, span: Any) -> None:
        super().__init__()
        self.network, self.low, self.span = network, tensor(np.asarray(low)), tensor(np.asarray(span))

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.network(torch.addcmul(self.low, x, self.span))
        return logits


def frozen(network: nn.Module) -> nn.Module:
    return network.eval().requires_grad_(False)


def fit_classifier(model: Neural, x: Floats, y: Ints, classes: int, steps: int, seed: int) -> nn.Module:
    def loss(batch: Ints, done: float) -> Tensor:
        return functional.cross_entropy(network(tensor(x[batch])), torch.from_numpy(y[batch]).long())

    # A user's module draws its weights and its dropout from the global generator.
    with pinned(seed := derive(seed, "classifier"), CPU):
        network: nn.Module = model.build(x.shape[1:], classes).train()
        networks.train(network.parameters(), loss, rows=len(x), steps=steps, seed=seed)
    return frozen(network)


def fit_plain(x: Floats, size: int, settings: Purifying, seed: int) -> nn.Module:
    """As published: reconstruct clean rows."""
    network = autoencoder(x, size, seed)

    def loss(batch: Ints, done: float) -> Tensor:
        return functional.mse_loss(network(rows := tensor(x[batch])), rows)

    networks.train(network.parameters(), loss, rows=len(x), steps=settings.steps, seed=seed)
    return frozen(network)


def fit_hardened(
    x: Floats, y: Ints, classifier: nn.Module, size: int, epsilon: float, settings: Purifying, seed: int
) -> nn.Module:
    """Ours: from a row that was attacked through both networks, restore the clean row and its class.

    The classifier does not change. The budget grows from nothing over the first fifth of the training, without which
    a large one leaves the purifier constant.
    """
    network = autoencoder(x, size, seed)
    both = networks.loss_gradient(nn.Sequential(network, classifier))
    attack, rng = (
        Pgd(steps=settings.attack_steps, step_size=min(2 / settings.attack_steps, 1.25)),
        stream(seed, "harden"),
    )
    variance = float(x[:2000].var(axis=0).mean()) or 1

    def loss(batch: Ints, done: float) -> Tensor:
        attacked = attack.perturb(both, x[batch], y[batch], epsilon * min(5 * done, 1), rng)
        restored = network(tensor(attacked))
        wrong = functional.cross_entropy(classifier(restored), torch.from_numpy(y[batch]).long())
        return wrong + settings.fidelity * functional.mse_loss(restored, tensor(x[batch])) / variance

    networks.train(network.parameters(), loss, rows=len(x), steps=settings.steps, seed=seed)
    return frozen(network)
