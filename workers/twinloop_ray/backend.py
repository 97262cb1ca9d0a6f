"""The driver's side of the Ray backend."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from threading import Event
from typing import Any, Concatenate, ParamSpec, TypeVar

import ray

from twinloop.backend import Backend, Pool, Resources, Shared
from twinloop_ray import actors
from twinloop_ray.startup import connected

T = TypeVar("T")
P = ParamSpec("P")

MOST_LANES = 16


@contextmanager
def open_backend(resources: Resources) -> Iterator[Backend]:
    with connected(resources.address) as environment:
        backend = RayBackend(resources, environment)
        try:
            yield backend
        finally:
            backend.close()


class RayBackend:
    def __init__(self, resources: Resources, environment: Mapping[str, str]) -> None:
        cores = max(int(ray.cluster_resources().get("CPU", 0)), 1)
        # One run more than there are cores keeps them busy while a run waits on its server.
        self.lanes = min(cores + 1, MOST_LANES)
        self._environment = environment
        self._cancelled = Event()
        self._task: Any = ray.remote(num_cpus=1)(actors.task)
        self._actors: list[Any] = []
        if resources.workers:
            # An actor holds its CPUs for life, so one that asked for any could starve the tasks, or never start.
            worker: Any = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(actors.WorkerActor)
            server: Any = ray.remote(actors.ServerActor).options(num_cpus=0, max_concurrency=self.lanes)
            workers = [worker.remote(environment) for _ in range(resources.worker_actors(cores))]
            self._actors = [server.remote(environment, workers), *workers]

    def share(self, value: T) -> Shared[T]:
        return actors.Stored(ray.put(value))

    def map(self, function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        tasks = [self._task.remote(self._environment, function, arguments) for arguments in calls]
        try:
            return self._gather(tasks)
        except BaseException:
            for task in tasks:
                ray.cancel(task, force=True)
            raise

    def serve(self, function: Callable[Concatenate[Pool, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = self._gather([self._actors[0].call.remote(function, args, kwargs)])[0]
        return result

    def cancel(self) -> None:
        self._cancelled.set()

    def close(self) -> None:
        actors.forget()
        for actor in self._actors:
            ray.kill(actor)

    def _gather(self, references: list[Any]) -> list[Any]:
        while not self._cancelled.is_set():
            if not ray.wait(references, num_returns=len(references), timeout=0.2)[1]:
                return ray.get(references)
        raise CancelledError
