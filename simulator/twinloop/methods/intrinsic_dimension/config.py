"""The settings of `kind: intrinsic-dimension`."""

from math import prod
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from twinloop.arrays import Ints
from twinloop.data.dataset import Dataset, take
from twinloop.data.encoding import Encoder
from twinloop.data.spec import DataSpec
from twinloop.data.splits import train_test
from twinloop.errors import InputError
from twinloop.kinds import Context, RunConfig
from twinloop.methods.choice import choice
from twinloop.methods.intrinsic_dimension.inputs import numbers
from twinloop.methods.intrinsic_dimension.models import MODELS, default_model
from twinloop.methods.intrinsic_dimension.sample import FEWEST_ROWS, distinct_rows
from twinloop.methods.intrinsic_dimension.settings import (
    CLASSIFIER_STEPS,
    DEFENSES,
    ESTIMATORS,
    Attacking,
    Autoencoding,
    Purifying,
)
from twinloop.models.neural import Neural
from twinloop.results.record import Outcome
from twinloop.scenario.schema import DEFAULTS, Count, Family, UserPath

if TYPE_CHECKING:
    from twinloop.results.blocks import Block
    from twinloop.results.tables import Results

METHODS = (*ESTIMATORS, *DEFENSES)


class AnyData(DataSpec):
    """Estimation needs no labels."""

    needs_label = False


class Config(RunConfig):
    """Intrinsic dimension by autoencoders, and purifying adversarial inputs with one."""

    headline = ("dimension", "basis", "clean_accuracy", "bim_accuracy", "adaptive_accuracy")
    also_tabled = ("fgsm_accuracy", "sharpness")
    families: ClassVar[dict[str, Family[Any]]] = {"Models under evasion attack": MODELS}

    data: AnyData
    methods: Annotated[tuple[str, ...], choice(METHODS)] = METHODS
    """Estimators, then defenses (`none`, `plain`, `hardened`). The defenses run only on data with classes."""
    per_class: bool = False
    """Also estimate each class by itself."""
    autoencoder: Autoencoding = DEFAULTS
    model: Annotated[Neural, MODELS.validator] | None = None
    """The classifier to defend. By default `cnn` for images, and `mlp` for tables."""
    model_steps: Count = CLASSIFIER_STEPS
    """The classifier's training steps, of 128 rows each."""
    purifier: Purifying = DEFAULTS
    attack: Attacking = DEFAULTS
    apply: UserPath | None = None
    """New rows to classify behind the last of the defenses, into applied.csv."""

    def defenses(self, dataset: Dataset) -> list[str]:
        return [method for method in self.methods if method in DEFENSES and len(dataset.classes) > 1]

    def classifier(self, dataset: Dataset) -> Neural:
        return self.model or default_model(dataset.x.shape[1:])

    def split(self, dataset: Dataset) -> tuple[Ints, Ints]:
        """Purifiers take their size from the estimate, so it may not see the test rows of data with classes."""
        if len(dataset.classes) > 1:
            return train_test(dataset, self.data.test_share, self.seed)
        return np.arange(len(dataset.y)), np.arange(0)

    def memory(self, dataset: Dataset) -> int:
        features = prod(dataset.x.shape[1:])
        return super().memory(dataset) + 5 * 8 * features * min(len(dataset.y), 10_000)

    def check(self, dataset: Dataset) -> None:
        wants_defense = self.methods != METHODS and not set(self.methods).isdisjoint(DEFENSES)
        needs_classes = {
            "per_class": self.per_class,
            "model": self.model,
            "apply": self.apply,
            "methods": wants_defense,
        }
        for key in (key for key, given in needs_classes.items() if given and len(dataset.classes) < 2):
            raise InputError(
                f"{key}: {dataset.name} has no classes. Name their column in `data.label`, or change `{key}`."
            )
        train = self.split(dataset)[0]
        x = numbers(rows := take(dataset.x, train), None if rows.ndim > 2 else Encoder.fit(rows))
        if (count := len(distinct_rows(x, np.arange(len(x)), FEWEST_ROWS))) < FEWEST_ROWS:
            raise InputError(f"An estimate needs {FEWEST_ROWS} distinct training rows, and {dataset.name} has {count}.")
        if self.defenses(dataset):
            self.classifier(dataset).check(dataset)
        if self.apply:
            from twinloop.data.unlabeled import read_unlabeled

            if not self.defenses(dataset):
                raise InputError("apply: no defense is run. Add `hardened` to `methods`.")
            read_unlabeled(self.apply, dataset, self.data)

    def run(self, context: Context) -> Outcome:
        from twinloop.methods.intrinsic_dimension.driver import run

        return run(self, context)

    @staticmethod
    def report(results: Results) -> list[Block]:
        from twinloop.methods.intrinsic_dimension.report import blocks

        return blocks(results)
