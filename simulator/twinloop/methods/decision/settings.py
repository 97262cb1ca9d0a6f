"""The methods, and the settings that the scenario and the Python class share."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from twinloop.scenario.schema import DEFAULTS, Name, Section, Share

METHODS = ("calibrated", "uncertainty", "bagged-mean", "expected-loss", "cost-sensitive", "traditional")
RETRAINING = ("uncertainty", "bagged-mean", "cost-sensitive")
"""These train the model on other rows or weights, so a fitted one rules them out."""
OTHERS = "*"


class Loss(Section):
    """`plus` + `times` × the row's value in `column`. A number is short for `plus`, and a name for `column`."""

    column: Name | None = None
    """A column of numbers, such as the amount at stake. It may be one that `data.ignore` keeps from the model."""
    times: float = 1
    """The factor of the column."""
    plus: float = 0
    """The part that is the same for every row."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and "times" in given and given["times"] != 1 and not given.get("column"):
            raise ValueError("`times` needs the `column` that it multiplies")
        return given if isinstance(given, Mapping) else {"column" if isinstance(given, str) else "plus": given}


def _by_name(given: Any) -> Any:
    shape = "Name each action and each class: {allow: {benign: 0, malicious: 20}, block: {benign: 5, malicious: 1}}"
    if not isinstance(given, Mapping) or any(
        hasattr(row, "__len__") and not isinstance(row, Mapping | str) for row in given.values()
    ):
        raise ValueError(f"Classes are matched by name, never by position. {shape}")
    if len(given) < 2:
        raise ValueError(f"A decision needs at least two actions. {shape}")
    rows = {action: row if isinstance(row, Mapping) else {OTHERS: row} for action, row in given.items()}
    return {str(action): {str(name): loss for name, loss in row.items()} for action, row in rows.items()}


Matrix = Annotated[dict[str, dict[str, Loss]], BeforeValidator(_by_name)]


class Objective(Section):
    losses: Matrix
    """This objective's loss matrix. All objectives have the same actions."""
    weight: Annotated[float, Field(gt=0)] = 1
    """Its weight in the sum that the chosen action minimizes."""


class Defer(Section):
    above: Share
    """The minimum prediction deviation beyond which a row is deferred. It runs from 0 to about 0.7."""
    action: Name = "review"
    """What a deferred row gets. It must be one of the actions in the losses."""


class Bootstrap(Section):
    members: Annotated[int, Field(ge=2)] = 100
    """How many copies of the model are trained, each on a resample of the training rows."""
    distribution: Literal["empirical", "beta", "mixture"] = "empirical"
    """What stands for a row's scores: the scores themselves, a beta distribution, or two Gaussians."""
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """t. The probability of the harmful class is the share of its score's distribution beyond this."""
    exact: bool = False
    """Have `tree` members try every split. With two classes they otherwise try 256 per feature, which is faster."""


class Rules(Section):
    alternatives = ("losses", "objectives")

    losses: Matrix | None = None
    """Action → class → loss. The class "*" stands for all the others, and a bare loss for every class. By default, the
    paper's: allow costs 20 for the harmful class and 0 for the others, and block costs 1 and 5."""
    objectives: Annotated[dict[Name, Objective], Field(min_length=1)] | None = None
    """Several named objectives, in place of `losses`."""
    harmful: Name | None = None
    """The class to catch. By default the one for which a wrong action costs most, or with no losses the rarest."""
    defer: Defer | None = None
    """Send uncertain rows to one action, whatever their expected losses."""
    bootstrap: Bootstrap = DEFAULTS
