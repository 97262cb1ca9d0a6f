"""The defense experiment: train a classifier and purifiers, then attack them. Each function is one task."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor, nn

from twinloop.arrays import Floats, Ints
from twinloop.backend import Shared
from twinloop.methods import networks
from twinloop.methods.evasion import Bim, Fgsm, Pgd
from twinloop.methods.intrinsic_dimension import purification
from twinloop.methods.intrinsic_dimension.purification import Rescaled, frozen
from twinloop.methods.intrinsic_dimension.settings import Attacking, Purifying
from twinloop.models.device import one_thread
from twinloop.models.neural import Neural
from twinloop.streams import stream

Labeled = tuple[Floats, Ints]


@dataclass(frozen=True)
class Victim:
    """The classifier. It is built anew in each task, since a user's class travels only inside its `model`."""

    model: Neural
    shape: tuple[int, ...]
    classes: int
    weights: dict[str, Tensor] | None = None
    units: tuple[Any, Any] = (0, 1)
    """For a fitted model: what 0 stands for, and how much more 1 does."""

    def network(self) -> nn.Module:
        network = self.model.build(self.shape, self.classes)
        if self.weights is None:
            return frozen(Rescaled(network, *self.units))
        network.load_state_dict(self.weights)
        return frozen(network)


def train_victim(model: Neural, train: Shared[Labeled], classes: int, steps: int, seed: int) -> Victim:
    x, y = train.get()
    return Victim(
        model, x.shape[1:], classes, purification.fit_classifier(model, x, y, classes, steps, seed).state_dict()
    )


def train_purifier(
    train: Shared[Labeled], victim: Victim, epsilon: float, settings: Purifying, seed: int, method: str, size: int
) -> nn.Module:
    x, y = train.get()
    if method == "plain":
        return purification.fit_plain(x, size, settings, seed)
    if method == "hardened":
        return purification.fit_hardened(x, y, victim.network(), size, epsilon, settings, seed)
    return nn.Identity()


@one_thread()
def oblivious_attacks(victim: Victim, test: Shared[Labeled], epsilon: float, attack: Attacking) -> dict[str, Floats]:
    """As published: the attacker sees the classifier, and knows of no purifier."""
    x, y = _first(test, attack.rows)
    gradient, unused = networks.loss_gradient(victim.network()), np.random.default_rng(0)
    return {each.name: each.perturb(gradient, x, y, epsilon, unused) for each in (Fgsm(), Bim(steps=attack.bim_steps))}


def _first(test: Shared[Labeled], rows: int) -> Labeled:
    x, y = test.get()
    return x[:rows], y[:rows]


def predictions(victim: Victim, purifier: nn.Module, x: Floats) -> Ints:
    predicted: Ints = networks.outputs(nn.Sequential(purifier, victim.network()), x).argmax(axis=1)
    return predicted


def clean_accuracy(victim: Victim, purifier: nn.Module, test: Shared[Labeled]) -> dict[str, float]:
    x, y = test.get()
    return {"clean_accuracy": float(np.mean(predictions(victim, purifier, x) == y))}


@one_thread()
def attacked_accuracy(
    victim: Victim,
    purifier: nn.Module,
    test: Shared[Labeled],
    oblivious: Shared[dict[str, Floats]],
    epsilon: float,
    attack: Attacking,
    seed: int,
) -> dict[str, float]:
    """An adaptive attacker can also play the oblivious attacks, so a row must withstand them and PGD on the pair."""
    x, y = _first(test, attack.rows)
    right = {name: predictions(victim, purifier, rows) == y for name, rows in oblivious.get().items()}
    left = np.all([*right.values()], axis=0)
    if left.any():
        both = networks.loss_gradient(nn.Sequential(purifier, victim.network()))
        pgd, rng = Pgd(steps=attack.steps, restarts=attack.restarts), stream(seed, "adaptive")
        found = pgd.perturb(both, x[left], y[left], epsilon, rng, stop_when_fooled=True)
        left[left] = predictions(victim, purifier, found) == y[left]
    return {f"{name}_accuracy": float(np.mean(rows)) for name, rows in {**right, "adaptive": left}.items()}
