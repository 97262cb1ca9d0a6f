"""The seam of a round: the server reaches workers only through `train(jobs) → updates`."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Literal, Protocol

from twinloop.arrays import Floats

Purpose = Literal["first", "twin", "relearn", "learn", "verify", "audit", "calibrate"]

SERVER = -1
"""In place of a worker: the server trains by itself."""
REFERENCE = -1
"""In place of a sub-dataset: the server's trusted sample of the training rows."""


@dataclass(frozen=True, eq=False)
class Job:
    ticket: int
    """The job's line in its round's ledger."""
    worker: int
    sub_dataset: int
    """Names the rows: every worker has the partition."""
    start: Floats
    seed: int
    purpose: Purpose
    threshold: float = inf
    """How far from its twin the result may lie. No defense may count on keeping this secret."""


@dataclass(frozen=True, eq=False)
class Update:
    job: Job
    vector: Floats | None
    """Trained weights less the start; read-only. None if the worker never answered, which is not the same as NaN."""
    fingerprint: str = ""
    """Names the arithmetic that made it. Within one fingerprint, equal jobs give equal bits."""


class Workforce(Protocol):
    def train(self, jobs: Sequence[Job]) -> list[Update]: ...

    def fingerprint(self, worker: int) -> str: ...
