"""The settings of `kind: dml`."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from twinloop.aggregators import AGGREGATORS, Aggregator
from twinloop.attacks import ATTACKS
from twinloop.data.dataset import Dataset
from twinloop.data.partitions import PARTITIONS, Partition
from twinloop.data.splits import train_test
from twinloop.dml.attacker import Attacker
from twinloop.dml.defenses import DEFENSES, Defense
from twinloop.errors import InputError
from twinloop.kinds import Context, RunConfig
from twinloop.models import MODELS, Model, Training
from twinloop.results.record import Outcome
from twinloop.scenario.schema import DEFAULTS, Family, Section

if TYPE_CHECKING:
    from twinloop.results.blocks import Block
    from twinloop.results.tables import Results


class Workers(Section):
    count: Annotated[int, Field(ge=1, le=100_000)] = 20
    """T: the number of workers, and of sub-datasets."""
    partition: Annotated[Partition, PARTITIONS.validator] = DEFAULTS
    """How the training rows are divided."""


class Config(RunConfig):
    """Distributed training under attack."""

    headline = ("accuracy", "flagged", "false_alarms", "poisoned_accepted")
    also_tabled = ("dropped", "worker_rows", "server_rows", "wasted_rows")
    families: ClassVar[dict[str, Family[Any]]] = {
        "Models": MODELS,
        "Partitions": PARTITIONS,
        "Attacks": ATTACKS,
        "Defenses": DEFENSES,
        "Aggregators": AGGREGATORS,
    }

    model: Annotated[Model, MODELS.validator] = DEFAULTS
    training: Training = DEFAULTS
    workers: Workers = DEFAULTS
    attacker: Attacker = DEFAULTS
    defense: Annotated[Defense, DEFENSES.validator] = DEFAULTS
    aggregator: Annotated[Aggregator, AGGREGATORS.validator] = DEFAULTS
    clean_reference: bool = True
    """Also train with no attacker and no defense, for `clean_accuracy`. A sweep shares these trainings."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.attacker.count or 0) > self.workers.count:
            raise ValueError(f"attacker.count is {self.attacker.count}, above workers.count, {self.workers.count}")
        self.defense.check(self.workers.count)
        return self

    def simulated_workers(self) -> int:
        return self.workers.count

    def check(self, dataset: Dataset) -> None:
        rows = len(train_test(dataset, self.data.test_share, self.seed)[0])
        if rows < self.workers.count:
            raise InputError(
                f"{rows} training rows cannot fill {self.workers.count} sub-datasets. Lower workers.count."
            )
        self.attacker.attack.check(dataset)

    def run(self, context: Context) -> Outcome:
        from twinloop.dml.driver import run

        return run(self, context)

    @staticmethod
    def report(results: "Results") -> "list[Block]":
        from twinloop.dml.report import blocks

        return blocks(results)
