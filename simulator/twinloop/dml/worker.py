"""A worker: it trains what it is given, and keeps nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.attacks import Attack
from twinloop.backend import Shared
from twinloop.data.rows import Rows
from twinloop.dml.jobs import Job
from twinloop.errors import RunError
from twinloop.models import Lesson, Model, Training


@dataclass(frozen=True)
class Poison:
    """The attacker's orders for one job."""

    attack: Attack
    data_seed: int
    training_seed: int


@dataclass(frozen=True)
class Trained:
    vector: Floats
    poisoned: bool
    """False where an attack found nothing to change."""
    fingerprint: str


Order = tuple[Job, Poison | None]


@dataclass(frozen=True)
class Worker:
    rows: Shared[Rows]
    parts: Shared[dict[int, Ints]]
    """The positions in `rows` of each sub-dataset, and of the reference sample."""
    model: Model
    training: Training

    def train(self, orders: Sequence[Order], round_number: int) -> list[Trained]:
        lessons, changed = [], []
        for job, poison in orders:
            rows = clean = self.rows.get().take(self.parts.get()[job.sub_dataset])
            seed = job.seed
            if poison:
                # An attack that changed these in place and returned them would be scored as honest.
                clean.y.flags.writeable = clean.index.flags.writeable = False
                rows = poison.attack.poison_data(clean, np.random.default_rng(poison.data_seed))
                if not isinstance(rows, Rows):
                    raise RunError(f"{poison.attack.label} must return rows.with_labels(y) or rows.with_features(x).")
                if rows is not clean or poison.attack.poisons_results:
                    seed = poison.training_seed
            lessons.append(Lesson(rows, job.start, seed))
            changed.append(rows is not clean)
        vectors, fingerprint = self.model.train(lessons, self.training.in_round(round_number)), self.model.fingerprint()
        return [Trained(vector, poisoned, fingerprint) for vector, poisoned in zip(vectors, changed, strict=True)]
