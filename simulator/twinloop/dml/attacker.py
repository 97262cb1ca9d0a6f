"""The attacker's settings: which workers it holds, and when they lie."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from twinloop.attacks import ATTACKS, Attack
from twinloop.scenario.schema import DEFAULTS, Section, Share, unknown_key
from twinloop.streams import stream

TIMING_KEYS = {"chance": "intermittent", "wakes": "sleeper"}


class Attacker(Section):
    alternatives = ("count", "probability")

    count: Annotated[int, Field(ge=0)] | None = None
    """How many workers are compromised. By default, none."""
    probability: Share | None = None
    """In place of `count`: the chance that each worker is compromised."""
    attack: Annotated[Attack, ATTACKS.validator] = DEFAULTS
    """What compromised workers do."""
    placement: Literal["random", "adjacent"] | tuple[Annotated[int, Field(ge=0)], ...] = "random"
    """`adjacent` knows the first round's loops, and captures the smallest ones whole and then a run of the next. A list
    names the workers, from 0; with a `count`, its first so many."""
    timing: Literal["always", "stealth", "intermittent", "sleeper"] = "always"
    """When they lie. `stealth`: only where they hold every copy. `intermittent`: by one shared coin per round and
    sub-dataset. `sleeper`: from some round on."""
    chance: Share = 0.3
    """The coin of `intermittent`."""
    wakes: Annotated[int, Field(ge=1)] = 10
    """The first round in which a `sleeper` lies, from 1. Undone rounds count too."""
    collude: bool = True
    """Whether holders of one sub-dataset return matching results. If not, each uses private seeds."""
    inside_threshold: bool = False
    """Where the twin is honest, send a result just inside the defense's threshold, toward the poisoned one."""

    @model_validator(mode="before")
    @classmethod
    def _keys_suit_timing(cls, given: Any) -> Any:
        for key, timing in TIMING_KEYS.items() if isinstance(given, Mapping) else ():
            if (
                given.get(key, cls.model_fields[key].default) != cls.model_fields[key].default
                and given.get("timing") != timing
            ):
                raise unknown_key(key, f"It applies to `timing: {timing}` only.", has_meaning=True)
        return given

    @model_validator(mode="after")
    def _list_is_usable(self) -> Self:
        if isinstance(self.placement, tuple):
            if len(set(self.placement)) < len(self.placement):
                raise ValueError("`placement` names a worker twice")
            if self.probability is not None or (self.count or 0) > len(self.placement):
                raise ValueError(
                    f"`placement` lists {len(self.placement)} workers. Give no `count` above that, and no `probability`"
                )
        return self

    def check(self, workers: int) -> None:
        if (self.count or 0) > workers:
            raise ValueError(f"attacker.count is {self.count}, above workers.count, {workers}")
        if isinstance(self.placement, tuple) and max(self.placement, default=0) >= workers:
            raise ValueError(
                f"attacker.placement names worker {max(self.placement)}, but they run from 0 to {workers - 1}"
            )

    def expected(self, workers: int) -> float:
        """How many workers it holds, on average."""
        if isinstance(self.placement, tuple):
            return len(self.placement[: self.count])
        return self.count or (self.probability or 0) * workers

    def compromised(self, workers: int, seed: int, first_loops: Callable[[], list[list[int]]] = list) -> list[int]:
        """For one seed, a larger count or probability holds the same workers and more, which steadies a curve."""
        if isinstance(self.placement, tuple):
            return sorted(self.placement[: self.count])
        draws = stream(seed, "placement").random(workers)
        count = self.count or int(np.sum(draws < (self.probability or 0)))
        if self.placement == "adjacent":
            return sorted([worker for loop in sorted(first_loops(), key=len) for worker in loop][:count])
        return sorted(np.argsort(draws)[:count].tolist())
