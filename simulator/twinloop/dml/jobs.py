"""The seam of a round: the server reaches workers only through `train(jobs) → updates`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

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


@dataclass(frozen=True, eq=False)
class Update:
    job: Job
    vector: Floats | None
    """Trained weights less the start. None if the worker never answered, which is not the same as NaN."""


Train = Callable[[Sequence[Job]], list[Update]]
