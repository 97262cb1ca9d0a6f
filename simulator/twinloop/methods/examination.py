"""The keys and checks that `mlprior` and `decision` share: a classifier to examine, and new rows to answer for."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from twinloop.data.dataset import Dataset
from twinloop.data.splits import folds, train_test
from twinloop.kinds import RunConfig
from twinloop.methods.classifiers import Classifier, Tree
from twinloop.methods.own import Classifiers
from twinloop.scenario.schema import DEFAULTS, UserPath
from twinloop.streams import stream

if TYPE_CHECKING:
    from twinloop.data.unlabeled import Unlabeled

MODELS = Classifiers(default=Tree)


class Examination(RunConfig):
    model: Annotated[Classifier, MODELS.validator] = DEFAULTS
    """The classifier to examine."""
    learner: Annotated[Classifier, MODELS.validator] | None = None
    """The strong learner of `cross-fitted` and `calibrated`. By default `boosted`, or `network` for images."""
    folds: Annotated[int, Field(ge=2)] = 5
    """The folds of the training rows that give held-out predictions."""
    apply: UserPath | None = None
    """A file of unlabeled rows. They are written back with a result each."""

    @model_validator(mode="after")
    def _learner_is_trainable(self) -> Self:
        if self.learner and self.learner.is_fitted:
            raise ValueError("`learner` is trained here, so it cannot be `fitted`. Give a fitted one as `model`")
        return self

    def classes(self, dataset: Dataset) -> tuple[str, ...]:
        """The data's, and any more that a fitted model knows."""
        return self.model.load(dataset.classes).classes if self.model.is_fitted else dataset.classes

    def unlabeled(self, dataset: Dataset) -> Unlabeled | None:
        if not self.apply:
            return None
        from twinloop.data.unlabeled import read_unlabeled

        return read_unlabeled(self.apply, dataset, self.data)

    def check(self, dataset: Dataset) -> None:
        train, _ = train_test(dataset, self.data.test_share, self.seed)
        folds(dataset, train, self.folds, stream(self.seed, "folds"))
        self.model.check(dataset.raw, dataset.classes)
        if new := self.unlabeled(dataset):
            self.model.check(new.raw, dataset.classes)
