"""Where work runs. The Ray backend plugs in through an entry point; `inline` runs the same code in one process."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, Concatenate, Literal, Protocol

from twinloop.errors import InputError, suggest
from twinloop.host import available_cores as available_cores

Work = dict[str, dict[str, float]]
"""By node: its `server_calls`, `worker_calls` and `tasks`, and the `seconds` spent in the last two."""


class Shared[T](Protocol):
    """A large read-only value that is stored once, and can be passed to any process at little cost."""

    def get(self) -> T: ...


class Pool(Protocol):
    """The worker actors, as the server actor sees them. Worker w is played by actor w % size."""

    size: int

    def scatter[T](
        self, function: Callable[..., T], calls: Sequence[tuple[int, Sequence[Any]]]
    ) -> Callable[[], list[T]]:
        """Start `function(*arguments)` for each (actor, arguments). Returns a function that waits for the results."""


class Backend(Protocol):
    lanes: int
    """How many whole runs may be in flight, each on a thread of the driver."""

    def share[T](self, value: T) -> Shared[T]: ...

    def map[T](self, function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        """Run `function(*arguments)` for each of the calls as independent tasks, which must not nest."""

    def serve[**P, T](self, function: Callable[Concatenate[Pool, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `function` in the server actor, with the worker actors at its disposal.

        After a crash it is called again, so its result must depend on its arguments alone. The same goes for `map`.
        """

    def resize(self, resources: Resources) -> None:
        """Get ready for another plan. Raises InputError if it cannot fit."""

    def for_run(self, advanced: Callable[[], None]) -> Backend:
        """The same backend, with its own `work` and `awaited`. It calls `advanced` whenever a task or a call ends."""

    def work(self) -> Work: ...

    def awaited(self) -> str:
        """What the call in flight is waiting for, if there is one."""

    def busy(self) -> list[str]:
        """A line for each process that has been in one call for long, saying where."""

    def cancel(self) -> None:
        """Make every call that is waiting, and every later one, raise."""


@dataclass(frozen=True)
class Resources:
    """What the user asked for, and what the plan needs."""

    backend: str = "ray"
    actors: int | Literal["per-worker"] | None = None
    address: str | None = None
    workers: int = 0
    """How many simulated workers the largest run has: 0 if it needs no actors."""
    memory: int = 0
    """The bytes that the largest run needs."""
    memory_advice: str = ""
    gpu: bool = False
    """Whether some run's model can use a GPU."""
    actors_per_gpu: int = 4

    def __post_init__(self) -> None:
        if self.backend not in (names := ["inline", *entry_points(group="twinloop.backends").names]):
            raise InputError(f"Unknown backend {self.backend!r}. {suggest(self.backend, names)}")
        if self.actors not in (None, "per-worker") and not (isinstance(self.actors, int) and self.actors > 0):
            raise InputError(f"--actors takes a whole number from 1, or 'per-worker', not {self.actors!r}.")
        if not 1 <= self.actors_per_gpu <= 100:
            raise InputError(f"--actors-per-gpu takes a whole number from 1 to 100, not {self.actors_per_gpu!r}.")
        if self.backend == "inline" and self.address:
            raise InputError("The inline backend runs in this process. Leave out --address or --backend inline.")

    def worker_actors(self, cores: int) -> int:
        return self.workers if self.actors == "per-worker" else min(self.actors or cores, self.workers)


@dataclass(frozen=True)
class Local[T]:
    value: T

    def get(self) -> T:
        return self.value


class Inline:
    """Both the backend and its pool, for debuggers and unit tests."""

    lanes = size = 1
    _advanced: Callable[[], None] | None = None

    def share[T](self, value: T) -> Shared[T]:
        return Local(value)

    def map[T](self, function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        results = []
        for arguments in calls:
            results.append(function(*arguments))
            if self._advanced:
                self._advanced()
        return results

    def scatter[T](
        self, function: Callable[..., T], calls: Sequence[tuple[int, Sequence[Any]]]
    ) -> Callable[[], list[T]]:
        return partial(self.map, function, [arguments for _, arguments in calls])

    def serve[**P, T](self, function: Callable[Concatenate[Pool, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return function(self, *args, **kwargs)

    def resize(self, resources: Resources) -> None:
        """There is nothing to start."""

    def for_run(self, advanced: Callable[[], None]) -> Backend:
        view = copy(self)
        view._advanced = advanced
        return view

    def work(self) -> Work:
        return {}

    def awaited(self) -> str:
        return ""

    def busy(self) -> list[str]:
        return []

    def cancel(self) -> None:
        """Calls run on the caller's thread, so none is ever waiting."""


def open_backend(resources: Resources) -> AbstractContextManager[Backend]:
    if resources.backend == "inline":
        return nullcontext(Inline())
    opener = entry_points(group="twinloop.backends")[resources.backend].load()
    opened: AbstractContextManager[Backend] = opener(resources)
    return opened


def run_node(**options: Any) -> None:
    """Be a node of a Ray cluster until stopped."""
    import_module(entry_points(group="twinloop.backends")["ray"].module).run_node(**options)
