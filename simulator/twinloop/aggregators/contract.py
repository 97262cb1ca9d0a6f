"""What an aggregator must do: vectors in, vector out. Steps that go ahead of it are vectors in, vectors out."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from twinloop.arrays import Floats, Ints
from twinloop.geometry import average, finite
from twinloop.scenario.schema import DEFAULTS, Component, unknown_key

TOLD = (
    "Aggregators that take a number of attackers are told the true one, as papers assume. "
    "A real server must guess: set aggregator.tolerate."
)
LOWERED = "Where a rule had too few updates to tolerate so many attackers, it tolerated the most that it can."


@dataclass(frozen=True)
class View:
    """What an aggregator may know and keep, beside the updates."""

    sizes: Ints
    """(n,) the rows behind each update."""
    attackers: int
    """f. The server gives the scenario's count (its mean, for a probability); a rule gets what it is to tolerate."""
    memory: dict[str, Any]
    """Kept between rounds. Holds numbers, text, lists and arrays only."""
    rng: np.random.Generator
    reference: Callable[[], Floats]
    """Has the server train on its trusted sample, and gives the update."""
    warnings: list[str]
    """Sentences for the report."""


class Rule(Component):
    """An aggregator, or a step ahead of one."""

    needs: ClassVar[tuple[int, int] | None] = None
    """(a, b), for a rule that uses f and needs n ≥ a·f + b updates."""

    def _most_tolerated(self, count: int) -> int:
        """Below 0 if the rule cannot take so few updates at all."""
        return (count - self.needs[1]) // self.needs[0] if self.needs else count

    def _capped(self, view: View) -> View:
        if self.needs is None or view.attackers <= (most := max(self._most_tolerated(len(view.sizes)), 0)):
            return view
        view.warnings.append(LOWERED)
        return replace(view, attackers=most)


def _build_step(given: Any, info: ValidationInfo) -> Any:
    from twinloop.aggregators import PRE_AGGREGATORS

    if isinstance(given, list | tuple):
        raise ValueError("Give one step. To chain steps, nest them: {name: nnm, pre: clipping} clips first")
    return PRE_AGGREGATORS.validator.func("none" if given is None else given, info)  # type: ignore[call-arg]


class PreAggregator(Rule):
    pre: Annotated[PreAggregator, BeforeValidator(_build_step)] | None = None
    """A step that goes ahead of this one."""

    def outputs(self, count: int) -> int:
        """How many updates `count` of them become."""
        return count

    @abstractmethod
    def transform(self, updates: Floats, view: View) -> tuple[Floats, Ints]:
        """(n, parameters) finite updates, which it may overwrite → new updates, and the rows behind each."""

    def steps(self) -> list[PreAggregator]:
        """The chain that ends in this step, in the order in which it runs."""
        return [*(self.pre.steps() if self.pre else ()), self]


class Untouched(PreAggregator):
    """The aggregator gets the updates as they are."""

    name = "none"

    def transform(self, updates: Floats, view: View) -> tuple[Floats, Ints]:
        return updates, view.sizes

    def steps(self) -> list[PreAggregator]:
        return super().steps()[:-1]


class Aggregator(Rule):
    pre: Annotated[PreAggregator, BeforeValidator(_build_step)] = DEFAULTS
    """A step that goes ahead of the rule: `nnm`, `bucketing`, `clipping` or `none`."""
    tolerate: Annotated[int, Field(ge=0)] | None = None
    """f: how many attackers to tolerate. By default the scenario's count, capped at what the rule allows."""

    @model_validator(mode="after")
    def _tolerance_is_used(self) -> Self:
        built_in = all(type(rule).__module__.startswith("twinloop.") for rule in self._rules())
        if self.tolerate is not None and built_in and not any(rule.needs for rule in self._rules()):
            raise unknown_key("tolerate", f"{self.name} takes no number of attackers.", has_meaning=True)
        return self

    def _rules(self) -> list[Rule]:
        return [*self.pre.steps(), self]

    @property
    def is_robust(self) -> bool:
        """Whether this is a defense of its own, so that a scenario must say which `defense` runs ahead of it."""
        return True

    def check(self, count: int, attackers: int) -> None:
        """Raise ValueError if the rule cannot take `count` updates."""
        for rule in self._rules():
            if rule.needs and (most := rule._most_tolerated(count)) < (self.tolerate or 0):
                fix = f"Lower aggregator.tolerate to {most}" if most >= 0 else "Raise workers.count"
                raise ValueError(
                    f"{rule.label} needs n ≥ {rule.needs[0]}f + {rule.needs[1]} updates to tolerate f attackers, "
                    f"and it gets {count} in a round. {fix}"
                )
            count = rule.outputs(count) if isinstance(rule, PreAggregator) else count

    @abstractmethod
    def aggregate(self, updates: Floats, view: View) -> Floats:
        """(n, parameters) updates in sub-dataset order → (parameters,). They are finite if the rule is robust."""

    def apply(self, updates: Floats, view: View) -> Floats:
        """What the server calls: `aggregate`, and whatever goes ahead of it. That may overwrite `updates`."""
        if self.tolerate is not None:
            view = replace(view, attackers=self.tolerate)
        elif view.attackers and any(rule.needs for rule in self._rules()):
            view.warnings.append(TOLD)
        with np.errstate(all="ignore"):
            for rule in self._rules():
                updates, view = _screened(updates, view) if self.is_robust else (updates, view)
                if not len(updates):
                    view.warnings.append("No result was finite in some round, so the model stayed as it was.")
                    return np.zeros(updates.shape[1], updates.dtype)
                if isinstance(rule, PreAggregator):
                    updates, sizes = rule.transform(updates, rule._capped(view))
                    view = replace(view, sizes=sizes)
            if self._most_tolerated(len(updates)) < 0:
                view.warnings.append("Some round had too few updates for its aggregator, so they were averaged.")
                return average(updates)
            result: Floats = np.asarray(self.aggregate(_read_only(updates), self._capped(view)), updates.dtype)
        if result.shape != updates.shape[1:]:
            raise ValueError(f"{self.label}.aggregate gave shape {result.shape}. It must give {updates.shape[1:]}.")
        return result


def _screened(updates: Floats, view: View) -> tuple[Floats, View]:
    """An update that holds NaN or infinity is left out, and counts as one of the f attackers."""
    if (good := finite(updates)).all():
        return updates, view
    return updates[good], replace(view, sizes=view.sizes[good], attackers=max(view.attackers - int(sum(~good)), 0))


def _read_only(updates: Floats) -> Floats:
    locked = updates.view()
    locked.flags.writeable = False
    return locked
