"""A round as a defense sees it: what it may know, what it may ask for, and the verdict that it gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.backend import Shared
from twinloop.data.rows import Rows
from twinloop.dml.allocators import Allocator
from twinloop.dml.jobs import REFERENCE, SERVER, Job, Purpose, Update, Workforce
from twinloop.errors import RunError
from twinloop.models import Model
from twinloop.streams import derive, stream


@dataclass(frozen=True)
class Terms:
    """What the server knows for the whole of a run."""

    seed: int
    sizes: Ints
    """Each sub-dataset's rows."""
    reference: Shared[Rows]
    """A sample of the training rows that no worker has touched, the size of a sub-dataset."""
    model: Model
    allocator: Allocator
    assumed_compromise: Floats
    """For each worker."""
    budget: float = 0.0
    sample: float = 1.0


class Request(NamedTuple):
    worker: int
    sub_dataset: int
    seed: int
    purpose: Purpose


class Entry(NamedTuple):
    """One line of the ledger: one training. It has no rows if the worker never answered."""

    worker: int
    sub_dataset: int
    rows: int
    purpose: Purpose


@dataclass
class Verdict:
    accepted: dict[int, list[Update]]
    """By sub-dataset, the copies whose mean goes to the aggregator. A sub-dataset that is not here is dropped."""
    flagged: list[int] = field(default_factory=list)
    """Sub-datasets whose first results raised an alarm."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Further columns for rounds.csv. runs.csv gets their means, or their sums if the name ends in `_rows`."""
    warnings: list[str] = field(default_factory=list)
    """Sentences for the report."""
    loops: list[list[int]] = field(default_factory=list)
    """The workers of each loop, for the picture."""
    convicted: list[int] = field(default_factory=list)
    """All workers so far."""
    suspected: list[int] = field(default_factory=list)
    rollback: int | None = None
    """Undo this round and the others back to this number, and play them again."""


@dataclass
class Round:
    terms: Terms
    number: int
    """From 0. A rollback lowers it."""
    executed: int
    """From 0. It never falls."""
    start: Floats
    """The model's weights."""
    memory: dict[str, Any]
    """Kept between rounds, and through rollbacks. Holds numbers, text, arrays, and containers of them."""
    _workforce: Workforce
    ledger: list[Entry] = field(default_factory=list)
    spent: int = 0

    @property
    def count(self) -> int:
        """T: the number of workers, and of sub-datasets."""
        return len(self.terms.sizes)

    @cached_property
    def sub_datasets(self) -> list[int]:
        """Those that this round trains: all, unless `training.sample` is below 1."""
        if self.terms.sample == 1:
            return list(range(self.count))
        order = stream(self.terms.seed, "sample", self.number).permutation(self.count)
        return sorted(order[: sampled(self.count, self.terms.sample)].tolist())

    @cached_property
    def budget(self) -> int:
        """The rows that the server may train in this round, beside its reference sample."""
        return int(self.terms.budget * self.terms.sizes[self.sub_datasets].sum() + 1e-6)

    @property
    def left(self) -> int:
        return self.budget - self.spent

    def stream(self, purpose: str, *ids: int) -> np.random.Generator:
        """Fresh in every executed round."""
        return stream(self.terms.seed, purpose, self.executed, *ids)

    def training_seed(self, sub_dataset: int, copy: int = 0) -> int:
        """Copy 0 has the same seed under every defense and in every replay, which makes them comparable."""
        return derive(self.terms.seed, "train", self.number, sub_dataset, copy)

    def fingerprint(self, worker: int) -> str:
        return self._workforce.fingerprint(worker)

    def train(self, requests: Iterable[Request], threshold: float = inf) -> list[Update]:
        """Run these trainings side by side, and enter them in the ledger."""
        jobs = [
            Job(ticket, int(worker), int(sub_dataset), self.start, seed, purpose, threshold)
            for ticket, (worker, sub_dataset, seed, purpose) in enumerate(requests, len(self.ledger))
        ]
        if strays := [
            job for job in jobs if not (-1 <= job.worker < self.count and -1 <= job.sub_dataset < self.count)
        ]:
            raise RunError(
                f"The defense gave sub-dataset {strays[0].sub_dataset} to worker {strays[0].worker}, of {self.count}."
            )
        cost = sum(self._rows(job) for job in jobs if job.worker == SERVER and job.sub_dataset != REFERENCE)
        if cost > self.left:
            raise RunError(
                f"The defense asked the server for {cost:,} rows, with {self.left:,} left. Raise server.budget."
            )
        self.spent += cost
        updates = self._workforce.train(jobs) if jobs else []
        self.ledger += [
            Entry(job.worker, job.sub_dataset, 0 if update.vector is None else self._rows(job), job.purpose)
            for job, update in zip(jobs, updates, strict=True)
        ]
        return updates

    def on_server(self, sub_datasets: Iterable[int], purpose: Purpose) -> list[Request]:
        """The requests that have the server train these itself, within its budget."""
        return [Request(SERVER, sub_dataset, self.training_seed(sub_dataset), purpose) for sub_dataset in sub_datasets]

    def train_reference(self, times: int) -> Floats:
        """(times, parameters): the server's own updates on its trusted sample, which differ only in their seed."""
        requests = [
            Request(SERVER, REFERENCE, self.training_seed(REFERENCE, copy), "calibrate") for copy in range(times)
        ]
        return np.stack([update.vector for update in self.train(requests) if update.vector is not None])

    def reference_accuracy(self, update: Floats) -> float:
        """The accuracy on the trusted sample if this update alone were applied."""
        rows = self.terms.reference.get()
        return self.terms.model.correct(self.start + update, rows) / len(rows)

    def _rows(self, job: Job) -> int:
        if job.sub_dataset == REFERENCE:
            return len(self.terms.reference.get())
        return int(self.terms.sizes[job.sub_dataset])


def sampled(count: int, share: float) -> int:
    return max(round(count * share), 1)
