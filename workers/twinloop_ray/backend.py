"""The driver's side of the Ray backend."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, Concatenate

import ray

from twinloop.backend import Backend, Pool, Resources, Shared, Work
from twinloop.errors import RunError
from twinloop.terminal import err, say
from twinloop_ray import actors, members, presence
from twinloop_ray.crew import QUIET, Crew, Gate
from twinloop_ray.node import run_node as run_node
from twinloop_ray.startup import connected

TRIES = 4
"""A call that sees this many crashes in a row is taken to be their cause."""


@contextmanager
def open_backend(resources: Resources) -> Iterator[Backend]:
    with connected(resources.address):
        crew = Crew(resources)
        try:
            yield RayBackend(crew, resources)
        finally:
            crew.cancelled.set()
            crew.dismiss()
            actors.forget()


class RayBackend:
    def __init__(self, crew: Crew, resources: Resources) -> None:
        self._crew = crew
        self._gate = Gate()
        self._task: Any = ray.remote(num_cpus=1, max_retries=TRIES - 1, **QUIET)(actors.task)
        self._account = actors.Account()
        self._awaited = ""
        self._advanced: Callable[[], None] = lambda: None
        self.lanes = crew.resize(resources)

    def share[T](self, value: T) -> Shared[T]:
        self._crew.raise_if_cancelled()
        return actors.Stored(ray.put(value))

    def map[T](self, function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        self._crew.raise_if_cancelled()
        tasks = [self._task.remote(self._crew.software, function, arguments) for arguments in calls]
        try:
            with self._awaiting("its tasks"):
                return self._collect(tasks)
        except BaseException as error:
            for task in tasks if ray.is_initialized() else ():
                ray.cancel(task, force=True)
            if isinstance(error, actors.CRASHES):
                presence.clear()
                raise _crashed(error) from None
            raise

    def serve[**P, T](self, function: Callable[Concatenate[Pool, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A crash hits every run in flight. Each then tries again alone, so only the one that causes it can fail."""
        crashes = 0
        while True:
            with self._awaiting("the server and worker actors"), self._gate.passing(alone=crashes > 0):
                self._crew.raise_if_cancelled()
                server = self._crew.server()
                try:
                    result: T = self._collect([server.call.remote(function, args, kwargs)])[0]
                    return result
                except ray.exceptions.RayError as error:
                    crash = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
                    if not isinstance(crash, actors.CRASHES):
                        raise
                    is_news = self._crew.dismiss(server)
            if isinstance(crash, actors.UNPLACED):
                self._crew.pause()
            elif (crashes := crashes + 1) == TRIES:
                raise _crashed(crash)
            elif is_news and crashes == 1:
                say("An actor or its node died. Its work is being done again.", err)

    def resize(self, resources: Resources) -> None:
        self.lanes = self._crew.resize(resources)

    def for_run(self, advanced: Callable[[], None]) -> Backend:
        view = copy(self)
        view._account, view._advanced = actors.Account(), advanced
        return view

    def work(self) -> Work:
        return self._account.work() if self._crew.software else {}

    def awaited(self) -> str:
        return self._awaited and f"it waits for {self._awaited}."

    def busy(self) -> list[str]:
        if self._crew.cancelled.is_set():
            return []
        cores = sum(node.cores for node in members.working_nodes())
        free = ray.available_resources().get("CPU", 0)
        return presence.posts() or [f"No process reports a long call. Free cores for tasks: {free:.0f} of {cores}."]

    def cancel(self) -> None:
        self._crew.cancelled.set()

    def _collect(self, references: list[Any]) -> list[Any]:
        return [self._account.enter(reply) for reply in self._crew.gather(references, self._advanced)]

    @contextmanager
    def _awaiting(self, what: str) -> Iterator[None]:
        self._awaited = what
        try:
            yield
        finally:
            self._awaited = ""


def _crashed(crash: BaseException) -> RunError:
    if isinstance(crash, ray.exceptions.OutOfMemoryError):
        return RunError(
            "Its processes kept running out of memory. Lower --actors, or use a smaller model or less data."
        )
    return RunError(
        f"Its process died each of the {TRIES} times that it was tried ({type(crash).__name__}). The usual causes are "
        "a lack of memory, and code that exits or crashes. --backend inline shows the crash."
    )
