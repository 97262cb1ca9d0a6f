"""The methods, and the settings that the scenario and the Python class share."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from twinloop.scenario.schema import Count, Section, Share

FEATURES = {
    "mlprior": ("attributes", "models", "inputs"),
    "attributes": ("attributes",),
    "no-attributes": ("models", "inputs"),
    "no-model-mutants": ("attributes", "inputs"),
    "no-input-mutants": ("attributes", "models"),
}
"""The published ranker and its ablations, each with the families of features that it gets."""
CONFIDENCE = ("deepgini", "softmax", "margin", "entropy")
METHODS = ("cross-fitted", *FEATURES, *CONFIDENCE, "random")


class Mutants(Section):
    models: Count | None = None
    """How many model mutants. By default the paper's number: 5 for neighbors, 20 for linear models, else 100."""
    inputs: Count | None = None
    """How many input mutants. By default the paper's number: 5 for neighbors, else 20."""
    columns: Count = 4
    """An input mutant zeroes from 1 to this many columns, or this many of an image's 16 tiles."""
    node_share: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The share of a tree's nodes whose threshold a mutant multiplies by U(0, 1)."""
    weight_factor: Annotated[int, Field(ge=2)] = 10
    """A linear model's mutant multiplies each weight by a whole number from 2 to this."""
    thresholds: tuple[Share, Share] = (0.3, 0.8)
    """The range from which any other model's mutant draws its decision threshold."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.thresholds[0] > self.thresholds[1]:
            raise ValueError("Give the lower of the `thresholds` first")
        return self
