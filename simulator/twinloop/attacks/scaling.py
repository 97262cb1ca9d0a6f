from typing import Annotated, Self

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats, Ints
from twinloop.attacks.backdoor import Backdoor
from twinloop.attacks.contract import Attack, Sight
from twinloop.attacks.feature_noise import FeatureNoise
from twinloop.attacks.label_flip import LabelFlip
from twinloop.data.dataset import Dataset
from twinloop.data.rows import Rows
from twinloop.scenario.schema import DEFAULTS, Family


class Clean(Attack):
    """Train on the rows as they are."""

    name = "none"


DATA_ATTACKS = Family[Attack](Attack, Backdoor, LabelFlip, FeatureNoise, Clean, default=Backdoor)


class Scaling(Attack):
    """Model replacement: train on poisoned data, and boost the update so that it survives the mean.

    factor · x, where x is the attacker's update (Bagdasaryan et al., 2020).
    """

    name = "scaling"

    data: Annotated[Attack, DATA_ATTACKS.validator] = DEFAULTS
    """What is done to the rows first: `backdoor`, `label-flip`, `feature-noise`, `none`, or an attack of your own."""
    factor: Annotated[float, Field(gt=0)] | None = None
    """By default n / m, with which the attacker's m updates among n enter the mean at full length."""

    def check(self, dataset: Dataset) -> None:
        self.data.check(dataset)

    def prepared(self, dataset: Dataset, train: Ints) -> Self:
        return self.model_copy(update={"data": self.data.prepared(dataset, train)})

    def triggered(self, test: Rows) -> Rows | None:
        return self.data.triggered(test)

    def poison_data(self, rows: Rows, rng: np.random.Generator) -> Rows:
        return self.data.poison_data(rows, rng)

    def poison_results(self, sight: Sight) -> Floats:
        return (self.factor or sight.count / len(sight.own)) * self.data.poison_results(sight)
