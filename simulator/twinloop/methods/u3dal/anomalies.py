"""The anomaly set: test points that the model is expected to get wrong, and is never trained on."""

from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from twinloop.data.dataset import Dataset, class_index
from twinloop.data.spec import DataSpec, Names
from twinloop.errors import InputError
from twinloop.scenario.schema import Component, Family, Share, UserPath

if TYPE_CHECKING:
    from twinloop.data.unlabeled import Unlabeled


class Anomalies(Component):
    pass


class Independent(Anomalies):
    """Test rows that an independent network gets confidently wrong, as ImageNet-A was built.

    It has its own seed and its own training rows, which the stream learner never sees.
    """

    name = "independent"
    confidence: Share = 0.8
    """The least probability that it gives to its wrong answer."""


class HeldOutClass(Anomalies):
    """The test rows of classes that are taken out of the training rows."""

    name = "held-out-class"
    classes: Names = ()
    """By default, the last one."""

    def positions(self, dataset: Dataset) -> list[int]:
        return [
            class_index(dataset.classes, name, "anomalies.classes") for name in self.classes or dataset.classes[-1:]
        ]


class Listed(Anomalies):
    """A set of your own, such as ImageNet-A, which is mixed into the test rows."""

    name = "own"
    path: UserPath
    """A folder of images per class, or a table like the data's."""
    shared_classes: Annotated[bool, Field(strict=True)] = False
    """Keep only the classes that both sets have, as the paper does. Otherwise a class that the data lacks is one
    that the model is always wrong about."""

    def read(self, dataset: Dataset, spec: DataSpec) -> tuple[Unlabeled, list[str]]:
        """The rows, and the name of each one's class."""
        from twinloop.data.unlabeled import read_unlabeled

        rows = read_unlabeled(self.path, dataset, spec)
        if dataset.label in rows.given:
            return rows, [str(name).strip() for name in rows.given[dataset.label]]
        if list(rows.given.columns) != ["file"]:
            raise InputError(
                f"anomalies.path: {self.path.name} must be a folder of images, or a table with a column "
                f"{dataset.label!r}."
            )
        return rows, [PurePosixPath(file).parent.name or self.path.stem for file in rows.given["file"]]


ANOMALIES = Family[Anomalies](Anomalies, Independent, HeldOutClass, Listed, default=Independent)
