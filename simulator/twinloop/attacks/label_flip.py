from typing import Self

import numpy as np
from pydantic import model_validator

from twinloop.attacks.contract import Attack, pick
from twinloop.data.dataset import Dataset, class_index
from twinloop.data.rows import Rows
from twinloop.scenario.schema import Name, Share


class LabelFlip(Attack):
    """Train on wrong labels.

    With C classes in sorted order, class y becomes C − 1 − y; or `source` becomes `target`.
    """

    name = "label-flip"

    fraction: Share = 1.0
    """The share of rows to relabel, rounded to whole rows. With a `source`, the share of that class's rows."""
    source: Name | None = None
    """The one class to relabel."""
    target: Name | None = None
    """What `source` becomes."""

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.source is None) != (self.target is None):
            raise ValueError("Give both `source` and `target`, or neither")
        return self

    def check(self, dataset: Dataset) -> None:
        for key, name in (("source", self.source), ("target", self.target)):
            if name is not None:
                class_index(dataset.classes, name, f"attacker.attack.{key}")

    def poison_data(self, rows: Rows, rng: np.random.Generator) -> Rows:
        y = rows.y.copy()
        eligible = np.arange(len(y)) if self.source is None else np.flatnonzero(y == rows.classes.index(self.source))
        chosen = eligible[pick(len(eligible), self.fraction, rng)]
        y[chosen] = len(rows.classes) - 1 - y[chosen] if self.target is None else rows.classes.index(self.target)
        return rows if np.array_equal(y, rows.y) else rows.with_labels(y)
