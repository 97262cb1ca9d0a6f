"""The processes that Ray runs. They are shells: the logic comes to them as functions of `twinloop`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any, Generic, TypeVar

import ray
from threadpoolctl import threadpool_limits

T = TypeVar("T")


@dataclass(frozen=True)
class Stored(Generic[T]):
    """A value in Ray's object store. Its arrays are mapped into each process, not copied."""

    reference: Any

    def get(self) -> T:
        value: T = _fetch(self.reference)
        return value


@lru_cache(maxsize=12)
def _fetch(reference: Any) -> Any:
    return ray.get(reference)


def forget() -> None:
    """Let go of the values that this process has fetched."""
    _fetch.cache_clear()


def task(environment: Mapping[str, str], function: Callable[..., T], arguments: Sequence[Any]) -> T:
    os.environ.update(environment)
    with threadpool_limits(1):
        return function(*arguments)


class WorkerActor:
    """Plays one or more of the T workers."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        os.environ.update(environment)
        import_module("twinloop.dml.worker")
        threadpool_limits(1)

    def call(self, function: Callable[..., T], arguments: Sequence[Any]) -> T:
        return function(*arguments)


class ServerActor:
    """Plays the server of every run in flight, each on a thread of its own."""

    def __init__(self, environment: Mapping[str, str], workers: Sequence[Any]) -> None:
        os.environ.update(environment)
        import_module("twinloop.dml.simulation")
        threadpool_limits(1)
        self._pool = ActorPool(workers)

    def call(self, function: Callable[..., T], args: Sequence[Any], kwargs: Mapping[str, Any]) -> T:
        return function(self._pool, *args, **kwargs)


class ActorPool:
    def __init__(self, actors: Sequence[Any]) -> None:
        self._actors = actors
        self.size = len(actors)

    def scatter(self, function: Callable[..., T], calls: Sequence[tuple[int, Sequence[Any]]]) -> Callable[[], list[T]]:
        references = [self._actors[actor].call.remote(function, arguments) for actor, arguments in calls]
        return lambda: ray.get(references)
