"""Where work runs. The Ray backend plugs in through an entry point; `inline` runs the same code in one process."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Protocol, TypeVar

from twinloop.errors import InputError, suggest

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
P = ParamSpec("P")


class Shared(Protocol[T_co]):
    """A large read-only value that is stored once, and can be passed to any process at little cost."""

    def get(self) -> T_co: ...


class Pool(Protocol):
    """The worker actors, as the server actor sees them. Worker w is played by actor w % size."""

    size: int

    def scatter(self, function: Callable[..., T], calls: Sequence[tuple[int, Sequence[Any]]]) -> Callable[[], list[T]]:
        """Start `function(*arguments)` for each (actor, arguments). Returns a function that waits for the results."""


class Backend(Protocol):
    lanes: int
    """How many whole runs may be in flight, each on a thread of the driver."""

    def share(self, value: T) -> Shared[T]: ...

    def map(self, function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        """Run `function(*arguments)` for each of the calls as independent tasks, which must not nest."""

    def serve(self, function: Callable[Concatenate[Pool, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `function` in the server actor, with the worker actors at its disposal."""

    def cancel(self) -> None:
        """Make every call that is waiting, and every later one, raise."""


@dataclass(frozen=True)
class Resources:
    """What the user asked for, and how many simulated workers the largest run has (0 if it needs no actors)."""

    backend: str = "ray"
    actors: int | Literal["per-worker"] | None = None
    address: str | None = None
    workers: int = 0

    def __post_init__(self) -> None:
        if self.backend not in (names := ["inline", *entry_points(group="twinloop.backends").names]):
            raise InputError(f"Unknown backend {self.backend!r}. {suggest(self.backend, names)}")
        if self.actors not in (None, "per-worker") and not (isinstance(self.actors, int) and self.actors > 0):
            raise InputError(f"--actors takes a whole number from 1, or 'per-worker', not {self.actors!r}.")
        if self.backend == "inline" and self.address:
            raise InputError("The inline backend runs in this process. Leave out --address or --backend inline.")

    def worker_actors(self, cores: int) -> int:
        return self.workers if self.actors == "per-worker" else min(self.actors or cores, self.workers)


def available_cores() -> int:
    """The cores that this process may use, which Ray does not check."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Local(Generic[T]):
    value: T

    def get(self) -> T:
        return self.value


class Inline:
    """Both the backend and its pool, for debuggers and unit tests."""

    lanes = size = 1

    def share(self, value: T) -> Shared[T]:
        return Local(value)

    def map(self, function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        return [function(*arguments) for arguments in calls]

    def scatter(self, function: Callable[..., T], calls: Sequence[tuple[int, Sequence[Any]]]) -> Callable[[], list[T]]:
        return partial(self.map, function, [arguments for _, arguments in calls])

    def serve(self, function: Callable[Concatenate[Pool, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return function(self, *args, **kwargs)

    def cancel(self) -> None:
        """Calls run on the caller's thread, so none is ever waiting."""


def open_backend(resources: Resources) -> AbstractContextManager[Backend]:
    if resources.backend == "inline":
        return nullcontext(Inline())
    opener = entry_points(group="twinloop.backends")[resources.backend].load()
    opened: AbstractContextManager[Backend] = opener(resources)
    return opened
