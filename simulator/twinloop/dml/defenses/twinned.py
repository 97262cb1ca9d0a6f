"""What the defenses that give each sub-dataset to two workers have in common."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from twinloop.dml import topology
from twinloop.dml.defenses.contract import Defense
from twinloop.dml.loop_model import best_loops
from twinloop.dml.round import Terms


class Twinned(Defense):
    loops: Annotated[int, Field(ge=1)] | Literal["random", "auto"] = 1
    """How many loops the workers form, from 1 to T/2; a random topology; or the loop model's optimum."""
    miss_cost: Annotated[float, Field(ge=0)] = 20.0
    """λ of the loop model: the price of a missed sub-dataset, in relearnings."""
    calibration_trainings: Annotated[int, Field(ge=2)] = 5
    """Trainings on the reference sample in a round that calibrates a threshold."""

    def check(self, workers: int) -> None:
        if workers < 2:
            raise ValueError(f"{self.name} needs at least 2 workers. Raise workers.count")
        if isinstance(self.loops, int) and self.loops > workers // 2:
            raise ValueError(
                f"{workers} workers form at most {workers // 2} loops, not {self.loops}. Lower defense.loops"
            )

    def form_loops(self, workers: Sequence[int], terms: Terms, rng: np.random.Generator) -> list[list[int]]:
        if self.loops == "random":
            return topology.loops(topology.at_random(workers, rng))
        if self.loops == "auto":
            count = best_loops(len(workers), float(terms.assumed_compromise.mean()), self.miss_cost)
        else:
            count = min(self.loops, len(workers) // 2)
        return topology.loops(topology.in_loops(workers, count))
