"""What the server believes about the next round's flags: its assumption, updated by the flags that it has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinloop.arrays import Floats, Ints

ASSUMED_SUB_DATASETS = 4
"""The assumed rate weighs as much as this many observed sub-datasets."""
ASSUMED_ROUNDS = 0.25
"""For one sub-dataset, the rate weighs as much as this many of its own rounds. Attackers mostly stay where they are."""


@dataclass(frozen=True)
class Belief:
    assumed: Floats
    seen: Ints
    flagged: Ints

    @classmethod
    def kept_in(cls, memory: dict[str, Any], assumed: Floats) -> Belief:
        return cls(assumed, *memory.setdefault("flags", np.zeros((2, len(assumed)), int)))

    def observe(self, compared: Sequence[int], flagged: Sequence[int]) -> None:
        self.seen[list(compared)] += 1
        self.flagged[list(flagged)] += 1

    @property
    def habit(self) -> Floats:
        return self.flagged / np.maximum(self.seen, 1)

    @property
    def trust(self) -> Floats:
        return self.seen / (self.seen + ASSUMED_ROUNDS)

    @property
    def risk(self) -> Floats:
        """The assumed rates, moved so that 2p(1 − p) matches the flag rate. Flags cannot tell p from 1 − p."""
        if not self.seen.any():
            return self.assumed
        mean = self.assumed.mean()
        prior = 2 * mean * (1 - mean) * ASSUMED_SUB_DATASETS
        rate = (prior + self.habit.sum()) / (ASSUMED_SUB_DATASETS + np.count_nonzero(self.seen))
        estimate = 0.5 + np.sqrt(max(1 - 2 * rate, 0)) / (2 if mean > 0.5 else -2)
        risk: Floats = (self.assumed + estimate - mean).clip(0, 1)
        return risk
