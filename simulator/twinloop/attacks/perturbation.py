"""What Min-Max and Min-Sum share: a step from the honest mean, as long as a bound on distances allows."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from twinloop.arrays import Floats
from twinloop.attacks.contract import Attack, Sight
from twinloop.geometry import length


class Perturbation(Attack):
    direction: Literal["std", "unit", "sign"] = "std"
    """p is σ, −μ or −sign(μ) of the honest updates. The paper has −σ on gradients, which is σ on updates."""

    @abstractmethod
    def reach(self, centered: Floats, direction: Floats) -> float:
        """γ, for the honest updates less their mean, and a direction of length 1."""

    def poison_results(self, sight: Sight) -> Floats:
        away = {"std": sight.deviation, "unit": -sight.mean, "sign": -np.sign(sight.mean)}[self.direction]
        if not 0 < (norm := length(away)) < np.inf:
            return sight.mean
        direction = away.astype(np.float64) / norm
        step: Floats = self.reach(sight.benign - sight.mean, direction) * direction
        return sight.mean + step.astype(sight.mean.dtype)
