"""The settings of `kind: robusta`."""

from math import prod
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from twinloop.data.dataset import Dataset
from twinloop.data.splits import train_test
from twinloop.errors import InputError
from twinloop.kinds import Context, RunConfig
from twinloop.methods.choice import choice
from twinloop.methods.evasion import EVASIONS
from twinloop.methods.robusta.examples import LEAST_ROWS, shuffled
from twinloop.methods.robusta.learners import LEARNERS
from twinloop.methods.robusta.settings import METHODS, Settings
from twinloop.results.record import Outcome
from twinloop.scenario.schema import Family

if TYPE_CHECKING:
    from twinloop.results.blocks import Block
    from twinloop.results.tables import Results


class Config(Settings, RunConfig):
    """Select features that keep a model accurate under attack."""

    headline = ("benign_accuracy", "adversarial_accuracy", "mean_accuracy", "white_box_accuracy", "features")
    families: ClassVar[dict[str, Family[Any]]] = {"Robusta's models": LEARNERS, "Evasion attacks": EVASIONS}

    methods: Annotated[tuple[str, ...], choice(METHODS)] = METHODS
    """The methods to compare. The agent runs in any case, since its subset sets the size of the baselines'."""

    def check(self, dataset: Dataset) -> None:
        train, _ = train_test(dataset, self.data.test_share, self.seed)
        if len(train) < LEAST_ROWS:
            raise InputError(f"{len(train)} training rows are too few to validate a subset on. Add rows.")
        shuffled(dataset, train, self.seed)

    def memory(self, dataset: Dataset) -> int:
        features = prod(dataset.x.shape[1:])
        return 4 * features * (5 * len(dataset.y) + 3 * features * bool({"lasso", "stable"} & set(self.methods)))

    def run(self, context: Context) -> Outcome:
        from twinloop.methods.robusta.driver import run

        return run(self, context)

    @staticmethod
    def report(results: Results) -> list[Block]:
        from twinloop.methods.robusta.report import blocks

        return blocks(results)
