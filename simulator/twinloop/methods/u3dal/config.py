"""The settings of `kind: u3dal`."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from twinloop.data.dataset import Dataset
from twinloop.errors import InputError
from twinloop.kinds import Context, RunConfig
from twinloop.methods.choice import choice
from twinloop.methods.classifiers import Classifier
from twinloop.methods.u3dal.anomalies import ANOMALIES, Anomalies, HeldOutClass
from twinloop.methods.u3dal.models import MODELS, SECOND_MODELS
from twinloop.methods.u3dal.policy import METHODS, Acquisition, Thresholds
from twinloop.results.record import Outcome
from twinloop.scenario.schema import DEFAULTS, Count, Family, Section, UserPath

if TYPE_CHECKING:
    from twinloop.results.blocks import Block
    from twinloop.results.tables import Results


class Stream(Section):
    """The defaults are the paper's sizes, or less where the data is smaller."""

    initial: Annotated[int, Field(ge=2)] | None = None
    """Rows that are labeled at the start. By default 1,000, or an eighth of the training rows."""
    length: Count | None = None
    """Training rows that then arrive one by one. By default 8,000, or all that are left."""
    budget: Annotated[int, Field(ge=0)] | None = None
    """The most labels that may be queried. By default 3 times `initial`, or half of `length`."""
    checkpoints: Count = 3
    """Retrainings, spread evenly over the budget."""


class Config(RunConfig):
    """Finding confident mistakes in a stream while learning actively."""

    headline = ("flags", "anomalies_found", "confident_errors_found", "precision", "recall")
    also_tabled = ("anomalies", "confident_errors", "validation_accuracy", "labels")
    families: ClassVar[dict[str, Family[Any]]] = {
        "Classifiers": MODELS,
        "Second learners": SECOND_MODELS,
        "Anomaly sets": ANOMALIES,
    }

    model: Annotated[Classifier, MODELS.validator] = DEFAULTS
    """The model whose mistakes are sought. Distances are measured in its `embed(rows)`, or else in the features."""
    second_model: Annotated[Classifier, SECOND_MODELS.validator] = DEFAULTS
    """Whom `second-opinion` asks. It learns from the same labels."""
    methods: Annotated[tuple[str, ...], choice(METHODS)] = METHODS
    """The ways of flagging to compare. The first is the one in the gallery and in the output of `apply`."""
    acquisition: Acquisition = "both"
    """Which points are queried: at random, the uncertain, the diverse, or those that are both."""
    stream: Stream = DEFAULTS
    thresholds: Thresholds = DEFAULTS
    flag_rate: Annotated[float, Field(gt=0, le=1)] = 0.03
    """The share of the points that each method flags. With fixed thresholds, each flags as many as `u3dal` does."""
    neighbors: Count = 10
    """How many of the nearest labeled points diversity is measured to."""
    anomalies: Annotated[Anomalies, ANOMALIES.validator] = DEFAULTS
    """Where the anomaly set comes from."""
    apply: UserPath | None = None
    """Unlabeled rows for the final model to judge and flag, written to applied.csv."""

    def check(self, dataset: Dataset) -> None:
        from twinloop.data.unlabeled import read_unlabeled
        from twinloop.methods.u3dal.casting import cast, gather

        world = gather(self, dataset)
        for model in (self.model, self.second_model):
            model.check(dataset.raw if model.takes_raw else dataset.x, world.classes)
        if self.model.is_fitted and isinstance(self.anomalies, HeldOutClass):
            raise InputError("anomalies: no class can be held out of a fitted model. Use `independent` or `own`.")
        cast(self, dataset, world)
        if self.apply:
            new = read_unlabeled(self.apply, dataset, self.data)
            self.model.check(new.raw if self.model.takes_raw else new.x, world.classes)

    def run(self, context: Context) -> Outcome:
        from twinloop.methods.u3dal.trial import run

        return run(self, context)

    @staticmethod
    def report(results: Results) -> list[Block]:
        from twinloop.methods.u3dal.report import blocks

        return blocks(results)
