"""The settings of `kind: mlprior`."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from twinloop.data.dataset import Dataset
from twinloop.errors import InputError
from twinloop.kinds import Context
from twinloop.methods.choice import choice
from twinloop.methods.examination import MODELS, Examination
from twinloop.methods.mlprior.settings import METHODS, Mutants
from twinloop.methods.mlprior.variants import VARIANTS, Variant
from twinloop.results.record import Outcome
from twinloop.scenario.schema import DEFAULTS, Family
from twinloop.streams import stream

if TYPE_CHECKING:
    from twinloop.results.blocks import Block
    from twinloop.results.tables import Results


class Config(Examination):
    """Ranking rows by how likely a classifier is to get them wrong."""

    headline = ("apfd", "found_10", "found_20", "error_rate")
    also_tabled = ("found_30", "found_50", "gain_over_confidence")
    families: ClassVar[dict[str, Family[Any]]] = {"Classifiers": MODELS, "Data variants": VARIANTS}

    methods: Annotated[tuple[str, ...], choice(METHODS)] = METHODS
    """The rankings to compare. The first of them, in the order of the default, ranks the rows of `apply`."""
    encoding: Literal["standard", "codes"] = "standard"
    """What the target is trained on: scaled numbers and one-hot categories, or the paper's raw numbers and codes."""
    mutants: Mutants = DEFAULTS
    variant: Annotated[Variant, VARIANTS.validator] = DEFAULTS
    """A change to the data."""

    def check(self, dataset: Dataset) -> None:
        if self.encoding == "codes" and self.model.takes_raw:
            raise InputError(f"encoding: {self.model.label} gets the raw data, so `codes` cannot apply. Remove it.")
        self.variant.apply(dataset, stream(self.seed, "variant"))
        super().check(dataset)

    def run(self, context: Context) -> Outcome:
        from twinloop.methods.mlprior.driver import run

        return run(self, context)

    @staticmethod
    def report(results: Results) -> list[Block]:
        from twinloop.methods.mlprior.report import blocks

        return blocks(results)
