"""The attacker: which workers it holds, and what they do with their jobs."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.attacks import ATTACKS, Attack
from twinloop.dml.jobs import Job
from twinloop.dml.worker import Poison
from twinloop.scenario.schema import DEFAULTS, Section, Share
from twinloop.streams import derive, stream


class Attacker(Section):
    alternatives = ("count", "probability")

    count: Annotated[int, Field(ge=0)] | None = None
    """How many workers are compromised. By default, none."""
    probability: Share | None = None
    """In place of `count`: the chance that each worker is compromised."""
    attack: Annotated[Attack, ATTACKS.validator] = DEFAULTS
    """What compromised workers do."""
    placement: Annotated[str, Field(pattern="^random$")] = "random"
    timing: Annotated[str, Field(pattern="^always$")] = "always"

    def compromised(self, workers: int, seed: int) -> list[int]:
        """For one seed, a larger count or probability holds the same workers and more, which steadies a curve."""
        draws = stream(seed, "placement").random(workers)
        if self.probability is not None:
            return np.flatnonzero(draws < self.probability).tolist()
        return sorted(np.argsort(draws)[: self.count or 0].tolist())


class Conspiracy:
    """The attacker at work in one round."""

    def __init__(self, attacker: Attacker, compromised: Sequence[int], seed: int) -> None:
        self._attacker = attacker
        self._compromised = set(compromised)
        self._seed = seed

    def orders(self, jobs: Sequence[Job]) -> list[Poison | None]:
        """Colluders on one sub-dataset poison it alike and train with the first one's seed, so their results match."""
        seeds: dict[int, int] = {}
        return [
            Poison(
                self._attacker.attack,
                derive(self._seed, "poison", job.sub_dataset),
                seeds.setdefault(job.sub_dataset, job.seed),
            )
            if job.worker in self._compromised
            else None
            for job in jobs
        ]
