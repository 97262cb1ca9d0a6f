"""A round as a defense sees it: what it may know, what it may ask for, and the verdict that it gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.dml.jobs import REFERENCE, SERVER, Job, Purpose, Train, Update
from twinloop.streams import derive


class Request(NamedTuple):
    worker: int
    sub_dataset: int
    seed: int
    purpose: Purpose


class Entry(NamedTuple):
    """One line of the ledger: one training."""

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
    """Further columns for rounds.csv; runs.csv gets their means."""
    warnings: list[str] = field(default_factory=list)
    """Sentences for the report."""


@dataclass
class Round:
    number: int
    """From 0."""
    start: Floats
    """The model's weights."""
    memory: dict[str, Any]
    """Kept between rounds. Holds numbers, text, lists and arrays only."""
    run_seed: int
    sizes: Ints
    """Each sub-dataset's rows."""
    _reference_size: int
    _train: Train
    ledger: list[Entry] = field(default_factory=list)

    @property
    def count(self) -> int:
        """T: the number of workers, and of sub-datasets."""
        return len(self.sizes)

    def seed(self, purpose: str, *ids: int) -> int:
        return derive(self.run_seed, purpose, self.number, *ids)

    def stream(self, purpose: str, *ids: int) -> np.random.Generator:
        return np.random.default_rng(self.seed(purpose, *ids))

    def training_seed(self, sub_dataset: int, copy: int = 0) -> int:
        """Copy 0 has the same seed under every defense, so that they differ in nothing but what they do."""
        return self.seed("train", sub_dataset, copy)

    def train(self, requests: Iterable[Request]) -> list[Update]:
        """Run these trainings side by side. Each is entered in the ledger."""
        jobs = []
        for worker, sub_dataset, seed, purpose in requests:
            rows = self._reference_size if sub_dataset == REFERENCE else int(self.sizes[sub_dataset])
            jobs.append(Job(len(self.ledger), int(worker), int(sub_dataset), self.start, seed, purpose))
            self.ledger.append(Entry(int(worker), int(sub_dataset), rows, purpose))
        return self._train(jobs) if jobs else []

    def train_reference(self, times: int) -> Floats:
        """(times, parameters): the server's own updates on its trusted sample, which differ only in their seed."""
        requests = [Request(SERVER, REFERENCE, self.seed("calibrate", copy), "calibrate") for copy in range(times)]
        return np.stack([update.vector for update in self.train(requests) if update.vector is not None])
