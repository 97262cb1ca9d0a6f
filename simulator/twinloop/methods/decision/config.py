"""The settings of `kind: decision`."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from twinloop.data.dataset import Dataset, take
from twinloop.data.splits import train_test
from twinloop.errors import InputError, brief
from twinloop.kinds import Context
from twinloop.methods.choice import choice
from twinloop.methods.decision.settings import METHODS, RETRAINING, Rules
from twinloop.methods.decision.stakes import Problem
from twinloop.methods.examination import MODELS, Examination
from twinloop.results.record import Outcome
from twinloop.scenario.schema import Family

if TYPE_CHECKING:
    from twinloop.results.blocks import Block
    from twinloop.results.tables import Results


class Config(Rules, Examination):
    """Choosing the least costly action for each row."""

    headline = ("mean_loss", "regret", "accuracy", "harmful_missed")
    also_tabled = ("deferred", "perfect_loss")
    families: ClassVar[dict[str, Family[Any]]] = {"Classifiers": MODELS}

    methods: Annotated[tuple[str, ...], choice(METHODS)] = METHODS
    """The methods to compare. The first of them, in the order of the default, decides the rows of `apply`."""

    @property
    def possible_methods(self) -> list[str]:
        return [method for method in self.methods if not (self.model.is_fitted and method in RETRAINING)]

    def problem(self, dataset: Dataset) -> Problem:
        train, _ = train_test(dataset, self.data.test_share, self.seed)
        tables = take(dataset.x, train), take(dataset.raw, train)
        return Problem.pose(self, self.classes(dataset), dataset.y[train], *tables)

    def check(self, dataset: Dataset) -> None:
        super().check(dataset)
        if self.methods != METHODS and (barred := [name for name in self.methods if name not in self.possible_methods]):
            raise InputError(f"methods: {brief(barred)} would train the model again, and it is `fitted`. Remove that.")
        if self.learner and self.model.is_fitted:
            raise InputError("learner: `calibrated` uses your fitted model, which is never replaced. Remove `learner`.")
        problem = self.problem(dataset)
        problem.stakes(dataset.x, dataset.raw)
        if new := self.unlabeled(dataset):
            problem.stakes(new.x, new.raw)

    def run(self, context: Context) -> Outcome:
        from twinloop.methods.decision.driver import run

        return run(self, context)

    @staticmethod
    def report(results: Results) -> list[Block]:
        from twinloop.methods.decision.report import blocks

        return blocks(results)
