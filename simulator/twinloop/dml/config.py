"""The settings of `kind: dml`."""

from dataclasses import replace
from functools import lru_cache
from math import ceil
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from twinloop.aggregators import AGGREGATORS, PRE_AGGREGATORS, Aggregator
from twinloop.arrays import Ints
from twinloop.attacks import ATTACKS
from twinloop.data.dataset import Dataset, take
from twinloop.data.encoding import encode
from twinloop.data.partitions import PARTITIONS, Partition
from twinloop.data.splits import hold_out, train_test
from twinloop.dml.allocators import ALLOCATORS, Allocator
from twinloop.dml.attacker import Attacker
from twinloop.dml.defenses import DEFENSES, Defense
from twinloop.dml.defenses.undefended import Undefended
from twinloop.dml.round import sampled
from twinloop.errors import InputError
from twinloop.kinds import Context, RunConfig
from twinloop.models import MODELS, SCHEDULES, Model, Training
from twinloop.results.record import Outcome
from twinloop.scenario.schema import DEFAULTS, Family, Section, Share
from twinloop.streams import stream

if TYPE_CHECKING:
    from twinloop.results.blocks import Block
    from twinloop.results.tables import Results


class Workers(Section):
    count: Annotated[int, Field(ge=1, le=100_000)] = 20
    """T: the number of workers, and of sub-datasets."""
    partition: Annotated[Partition, PARTITIONS.validator] = DEFAULTS
    """How the training rows are divided."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The chance that a worker does not answer in a round."""


class Budget(Section):
    budget: Share = 0.0
    """What the server may train in a round, as a share of the round's rows. 0 is basic-DML, and more is semi-DML."""
    allocator: Annotated[Allocator, ALLOCATORS.validator] = DEFAULTS
    """How it divides that between learning and checking."""
    assumed_compromise: Share | tuple[Share, ...] | Literal["actual"] = 0.1
    """The compromise rate that the server plans with: one number, one per worker, or the attacker's `actual` rate."""


class Config(RunConfig):
    """Distributed training under attack."""

    headline = ("accuracy", "flagged", "false_alarms", "poisoned_accepted")
    also_tabled = (
        *("validation_accuracy", "backdoor_success", "convicted", "honest_convicted", "suspected", "dropped"),
        *("worker_rows", "server_rows", "wasted_rows", "total_rows"),
    )
    memory_advice = "Lower workers.count, or use a smaller model."
    families: ClassVar[dict[str, Family[Any]]] = {
        "Models": MODELS,
        "Partitions": PARTITIONS,
        "Attacks": ATTACKS,
        "Defenses": DEFENSES,
        "Aggregators": AGGREGATORS,
        "Pre-aggregators": PRE_AGGREGATORS,
        "Allocators": ALLOCATORS,
        "Schedules": SCHEDULES,
    }

    model: Annotated[Model, MODELS.validator] = DEFAULTS
    """What is trained."""
    training: Training = DEFAULTS
    workers: Workers = DEFAULTS
    attacker: Attacker = DEFAULTS
    defense: Annotated[Defense, DEFENSES.validator] = DEFAULTS
    """Who trains what, and which results are accepted. With a robust aggregator it must be named."""
    aggregator: Annotated[Aggregator, AGGREGATORS.validator] = DEFAULTS
    """How the accepted results become one step."""
    server: Budget = DEFAULTS
    save_model: bool = False
    """Keep each run's final model, for `twinloop.load_model`."""
    clean_reference: bool = True
    """Also train with no attacker and no defense, for `clean_accuracy`. A sweep shares these trainings."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        count = self.workers.count
        self.attacker.check(count)
        self.defense.check(count)
        if self.aggregator.is_robust and "defense" not in self.model_fields_set:
            raise ValueError(
                f"With the aggregator {self.aggregator.label}, name the `defense`: none to test it alone, or traced"
            )
        self.aggregator.check(sampled(count, self.training.sample), self.attackers_per_round)
        if isinstance(assumed := self.server.assumed_compromise, tuple) and len(assumed) != count:
            raise ValueError(
                f"server.assumed_compromise has {len(assumed)} rates. Give one, or one per worker: {count}"
            )
        if self.attacker.timing == "sleeper" and self.attacker.wakes > self.training.rounds:
            raise ValueError(
                f"The sleeper wakes in round {self.attacker.wakes} of {self.training.rounds}. "
                "Lower attacker.wakes, or raise training.rounds"
            )
        return self

    @property
    def attackers_per_round(self) -> int:
        return ceil(round(self.attacker.expected(self.workers.count) * self.training.sample, 9))

    def simulated_workers(self) -> int:
        return self.workers.count

    def check(self, dataset: Dataset) -> None:
        rows = len(self.split(dataset)[0])
        if rows < self.workers.count:
            raise InputError(
                f"{rows} training rows cannot fill {self.workers.count} sub-datasets. Lower workers.count."
            )
        self.workers.partition.check(dataset, self.workers.count)
        self.model.check(dataset)
        self.attacker.attack.check(dataset)

    def split(self, dataset: Dataset) -> tuple[Ints, dict[str, Ints]]:
        """The training rows, and the held-out rows under the name of their score."""
        train, test = train_test(dataset, self.data.test_share, self.seed)
        held = {"accuracy": test}
        if share := self.training.validation_share:
            train, held["validation_accuracy"] = hold_out(dataset, train, share, stream(self.seed, "validation"))
            if not len(held["validation_accuracy"]):
                raise InputError(f"training.validation_share: {share:g} of {dataset.name} is no row at all. Raise it.")
        return train, held

    def memory(self, dataset: Dataset) -> int:
        """The data, and a round's results: in the workers, on their way, and stacked for the aggregator."""
        copies = 3 if isinstance(self.defense, Undefended) else 5
        return super().memory(dataset) + copies * self.workers.count * _model_bytes(self.model, dataset)

    def run(self, context: Context) -> Outcome:
        from twinloop.dml.driver import run

        return run(self, context)

    @staticmethod
    def report(results: Results) -> list[Block]:
        from twinloop.dml.report import blocks

        return blocks(results)


@lru_cache(maxsize=8)
def _model_bytes(model: Model, dataset: Dataset) -> int:
    some = np.arange(min(len(dataset.y), 500))
    return model.initial(encode(replace(dataset, x=take(dataset.x, some), y=dataset.y[some]), some), 0).nbytes
