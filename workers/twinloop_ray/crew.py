"""The actors that a command's runs share. They are replaced together when one dies or the cluster changes."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from threading import Condition, Event, Lock
from typing import Any

import ray

from twinloop.backend import Resources
from twinloop.errors import InputError
from twinloop.layout import HERE, MOST_LANES, Layout, Node, lay_out
from twinloop.stalls import duration
from twinloop.terminal import err, say
from twinloop_ray import actors, members, presence

SURVEY_SECONDS = 5.0
"""How often we look for nodes that have joined or left."""
QUIET: Any = {"enable_task_events": False}
"""The head would otherwise keep a history of the last 100,000 calls, which nothing here reads."""


class Crew:
    def __init__(self, resources: Resources) -> None:
        self.cancelled = Event()
        self.software: dict[str, str] | None = None
        """What every node must have. None while the only node is this machine."""
        self._resources = resources
        self._lock = Lock()
        self._fit: dict[str, bool] = {}
        """By node id, whether it has that software."""
        self._surveyed = 0.0
        self._layout: Layout | None = None
        self._actors: list[Any] = []

    def resize(self, resources: Resources) -> int:
        """Returns how many runs may be in flight."""
        with self._lock:
            self._resources = resources
            return self._survey().lanes

    def server(self) -> Any:
        with self._lock:
            if not self._actors or time.monotonic() > self._surveyed + SURVEY_SECONDS:
                self._survey()
            return self._actors[0]

    def dismiss(self, server: Any = None) -> bool:
        """End the actors, unless those of `server` are gone already. Returns whether there were any."""
        with self._lock:
            if not self._actors or (server is not None and server is not self._actors[0]):
                return False
            for actor in self._actors:
                ray.kill(actor)
            self._actors = []
            presence.clear()
            return True

    def gather(self, references: list[Any], advanced: Callable[[], None] = lambda: None) -> list[Any]:
        """Raises as soon as any of them fails."""
        values: dict[Any, Any] = {}
        pending = references
        while pending:
            self.raise_if_cancelled()
            ready, pending = ray.wait(pending, num_returns=len(pending), timeout=0.2)
            values.update(zip(ready, ray.get(ready), strict=True))
            if ready:
                advanced()
        return [values[reference] for reference in references]

    def raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError

    def pause(self) -> None:
        self.cancelled.wait(0.5)
        self.raise_if_cancelled()

    def _nodes(self) -> list[Node]:
        """Waits until there is one, and until each has shown that it has our software."""
        began, messages = time.monotonic(), 0
        while True:
            nodes = members.working_nodes()
            if self._resources.address or any(node.name != HERE for node in nodes):
                self.software = members.software()
            with suppress(*actors.CRASHES):
                if self.software:
                    self._admit([node for node in nodes if node.id not in self._fit], self.software)
                if nodes := [node for node in nodes if self._fit.get(node.id, True)]:
                    return nodes
            if (waited := time.monotonic() - began) >= 2 * 4**messages:
                what = "the nodes to answer" if nodes else "a node that offers cores to join the cluster"
                say(f"Waiting for {what} ({duration(waited)} so far).", err)
                messages += 1
            self.pause()

    def _admit(self, nodes: list[Node], software: dict[str, str]) -> None:
        """Other software is an error at the start. A node that brings it later must not end a sweep."""
        for node, theirs in zip(nodes, self.gather(list(map(members.ask_software, nodes))), strict=True):
            try:
                members.require(software, node.name, theirs)
                self._fit[node.id] = True
            except InputError as error:
                if not self._layout:
                    raise
                say(f"{error} That node gets no actors.", err)
                self._fit[node.id] = False

    def _survey(self) -> Layout:
        layout = lay_out(self._resources, self._nodes())
        if not self._actors or layout != self._layout:
            # The former actors finish their calls, and end when nothing refers to them.
            self._actors = _start(layout) if layout.actors else []
        self._layout, self._surveyed = layout, time.monotonic()
        return layout


def _start(layout: Layout) -> list[Any]:
    # An actor holds its CPUs for life, so one that asked for any could starve the tasks, or never start.
    common = {"num_cpus": 0, "num_gpus": layout.gpu_share, **QUIET}
    worker: Any = ray.remote(actors.WorkerActor)
    server: Any = ray.remote(actors.ServerActor)
    workers = [
        worker.options(scheduling_strategy=members.placed_on(node), **common).remote(number, bool(layout.gpu_share))
        for number, node in enumerate(layout.actors)
    ]
    server = server.options(scheduling_strategy=members.placed_on(layout.server), max_concurrency=MOST_LANES, **common)
    return [server.remote(workers, bool(layout.gpu_share)), *workers]


class Gate:
    """Lets calls through side by side, or one alone. One that asks to be alone goes before any that come later."""

    def __init__(self) -> None:
        self._door = Lock()
        self._emptied = Condition()
        self._inside = 0

    @contextmanager
    def passing(self, *, alone: bool) -> Iterator[None]:
        if alone:
            with self._door:
                with self._emptied:
                    self._emptied.wait_for(lambda: not self._inside)
                yield
            return
        with self._door, self._emptied:
            self._inside += 1
        try:
            yield
        finally:
            with self._emptied:
                self._inside -= 1
                self._emptied.notify_all()
