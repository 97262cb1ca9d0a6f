"""The processes that Ray runs. They are shells: the logic comes to them as functions of `twinloop`."""

import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from typing import Any

import ray
from ray import exceptions
from threadpoolctl import threadpool_limits

from twinloop.backend import Work
from twinloop.host import ONE_THREAD
from twinloop_ray import members, presence

UNPLACED = (exceptions.ActorUnschedulableError, exceptions.TaskUnschedulableError)
CRASHES = (
    exceptions.RayActorError,
    exceptions.WorkerCrashedError,
    exceptions.NodeDiedError,
    exceptions.OutOfMemoryError,
    exceptions.ObjectLostError,
    *UNPLACED,
)
"""A process or a node is gone, as opposed to an exception in the code that it ran."""


@dataclass(frozen=True)
class Stored[T]:
    """A value in Ray's object store. Its arrays are mapped into each process, not copied."""

    reference: Any

    def get(self) -> T:
        value: T = _fetch(self.reference)
        return value

    def __deepcopy__(self, memo: object) -> Stored[T]:
        return self


@lru_cache(maxsize=12)
def _fetch(reference: Any) -> Any:
    # A thread that outlives the command would otherwise start a Ray of its own, with Ray's defaults.
    if not ray.is_initialized():
        raise CancelledError
    return ray.get(reference)


def forget() -> None:
    """Let go of the values that this process has fetched."""
    _fetch.cache_clear()


class Account:
    """Who did what. Every call answers with its result and its work."""

    def __init__(self) -> None:
        self._work: dict[str, Counter[str]] = defaultdict(Counter)

    def enter[T](self, reply: tuple[T, Work]) -> T:
        for node, counts in reply[1].items():
            self._work[node].update(counts)
        return reply[0]

    def work(self) -> Work:
        return {node: dict(counts) for node, counts in self._work.items()}


def _timed[T](role: str, counted_as: str, function: Callable[..., T], arguments: Sequence[Any]) -> tuple[T, Work]:
    started = time.perf_counter()
    with presence.busy(role):
        result = function(*arguments)
    return result, {members.own_name(): {counted_as: 1, "seconds": time.perf_counter() - started}}


def task[T](software: Mapping[str, str] | None, function: Callable[..., T], arguments: Sequence[Any]) -> tuple[T, Work]:
    """`software` is checked here as well as at the start, since a task may land on a node that has just joined."""
    if software:
        members.require(software, members.own_name(), members.software())
    os.environ.update(ONE_THREAD)
    with threadpool_limits(1):
        return _timed("a task", "tasks", function, arguments)


def _settle(module: str, on_gpu: bool) -> None:
    os.environ.update(ONE_THREAD if on_gpu else {**ONE_THREAD, "CUDA_VISIBLE_DEVICES": ""})
    import_module(module)
    threadpool_limits(1)


class WorkerActor:
    """Plays one or more of the T workers."""

    def __init__(self, number: int, on_gpu: bool) -> None:
        _settle("twinloop.dml.worker", on_gpu)
        self._role = f"worker actor {number}"

    def call[T](self, function: Callable[..., T], arguments: Sequence[Any]) -> tuple[T, Work]:
        return _timed(self._role, "worker_calls", function, arguments)


class ServerActor:
    """Plays the server of every run in flight, each on a thread of its own."""

    def __init__(self, workers: Sequence[Any], on_gpu: bool) -> None:
        _settle("twinloop.dml.simulation", on_gpu)
        self._pool = ActorPool(workers)

    def call[T](self, function: Callable[..., T], args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[T, Work]:
        # Arrays arrive read-only, and a defense may update those in its memory, as it can on any other backend.
        args, kwargs = deepcopy((args, kwargs))
        self._pool.current.call = call = Call()
        try:
            with presence.busy("the server actor"):
                result = function(self._pool, *args, **kwargs)
        finally:
            # Even if a defense caught it: a crash must never pass for something that a worker did.
            if call.crash:
                raise call.crash
        call.account.enter((None, {members.own_name(): {"server_calls": 1}}))
        return result, call.account.work()


@dataclass
class Call:
    """What became of the work that one call to the server handed out."""

    account: Account = field(default_factory=Account)
    crash: Exception | None = None


class ActorPool:
    """One serves all runs, which share their trainings through it."""

    def __init__(self, actors: Sequence[Any]) -> None:
        self._actors = actors
        self.size = len(actors)
        self.current = threading.local()

    def scatter[T](
        self, function: Callable[..., T], calls: Sequence[tuple[int, Sequence[Any]]]
    ) -> Callable[[], list[T]]:
        call = getattr(self.current, "call", None) or Call()
        references = [self._actors[actor].call.remote(function, arguments) for actor, arguments in calls]

        def wait() -> list[T]:
            try:
                with presence.idle():
                    return [call.account.enter(reply) for reply in ray.get(references)]
            except CRASHES as crash:
                call.crash = crash
                raise

        return wait
