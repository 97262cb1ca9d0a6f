"""Doing a plan's runs side by side, storing each as it ends, and saying what a stalled one waits for."""

import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from queue import SimpleQueue

from threadpoolctl import threadpool_limits

from twinloop.atomic import WriteError
from twinloop.backend import Backend
from twinloop.errors import InputError, RunError
from twinloop.kinds import Context, Memo
from twinloop.plan import Run
from twinloop.results.record import Failure, Record
from twinloop.results.store import Store
from twinloop.stalls import duration, position
from twinloop.terminal import Bar, err, say

PATIENCE = 30.0
"""Seconds without progress before we say what a run waits for. Each later message comes after twice as long."""


class Flight:
    """A run that is under way."""

    def __init__(self, run: Run, backend: Backend, bar: Bar, timed: Callable[[float], None]) -> None:
        self.run, self.backend, self.thread = run, backend.for_run(self.advanced), threading.get_ident()
        self.heard, self.messages = time.monotonic(), 0
        self._bar, self._timed, self._done = bar, timed, 0.0

    def advanced(self) -> None:
        self._timed(time.monotonic() - self.heard)
        self.heard, self.messages = time.monotonic(), 0

    def progress(self, share: float) -> None:
        self._bar.advance(share - self._done)
        self._done = share
        self.advanced()


class Lanes:
    def __init__(self, backend: Backend, store: Store, bar: Bar, name: Callable[[Run], str]) -> None:
        self._backend, self._store, self._bar, self._name = backend, store, bar, name
        self._flights: dict[str, Flight] = {}
        self._failures: dict[str, Failure] = {}
        self._over = threading.Event()
        self._patience = PATIENCE

    def run_all(self, runs: Sequence[Run], *, share: bool) -> dict[str, Failure]:
        """Returns the failures by run id."""
        common = Context(runs[0].dataset, self._backend, prepared=Memo(self._backend.lanes + 1), share_trainings=share)
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            if self._backend.lanes == 1:
                self._lane(deque(runs), common)
            else:
                self._side_by_side(deque(runs), common)
        finally:
            self._over.set()
        return self._failures

    def _side_by_side(self, queue: deque[Run], common: Context) -> None:
        ends: SimpleQueue[BaseException | None] = SimpleQueue()

        def lane() -> None:
            try:
                self._lane(queue, common)
                ends.put(None)
            except BaseException as error:
                ends.put(error)

        # Daemons, so that user code which hangs on one of them cannot keep a stopped command alive.
        threads = [threading.Thread(target=lane, daemon=True) for _ in range(self._backend.lanes)]
        try:
            for thread in threads:
                thread.start()
            for _ in threads:
                if error := ends.get():
                    raise error
        except BaseException:
            self._over.set()
            self._backend.cancel()
            deadline = time.monotonic() + 3
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(deadline - time.monotonic(), 0))
            raise

    def _lane(self, queue: deque[Run], common: Context) -> None:
        # OpenMP keeps its limit per thread.
        with threadpool_limits(1, user_api="openmp"):
            while not self._over.is_set():
                try:
                    run = queue.popleft()
                except IndexError:
                    return
                self._flights[run.id] = flight = Flight(run, self._backend, self._bar, self._step_took)
                self._attempt(flight, common)
                del self._flights[run.id]
                flight.progress(1)

    def _attempt(self, flight: Flight, common: Context) -> None:
        run, started = flight.run, time.perf_counter()
        context = replace(
            common,
            dataset=run.dataset,
            backend=flight.backend,
            progress=flight.progress,
            checkpoint=self._store.checkpoint(run.id),
        )
        try:
            outcome = run.config.run(context)
            seconds = time.perf_counter() - started
            record = Record(
                **{**dict(outcome), "rows": [{**row, "seconds": row.get("seconds", seconds)} for row in outcome.rows]},
                id=run.id,
                config=run.config.model_dump(mode="json"),
                data=run.dataset.summary(),
                nodes=flight.backend.work(),
            )
            if not self._over.is_set():
                self._store.save(record)
        except WriteError, CancelledError:
            raise
        except (Exception, SystemExit) as error:
            # One point of a sweep must not take the others with it.
            self._failures[run.id] = _failure(error)
            self._bar.fail()

    def _step_took(self, seconds: float) -> None:
        """Where steps are known to be slow, another slow one is no news."""
        self._patience = max(self._patience, min(2 * seconds, 20 * PATIENCE))

    def _watch(self) -> None:
        while not self._over.wait(PATIENCE / 10):
            flights = list(self._flights.values())
            stalled = [f for f in flights if time.monotonic() - f.heard > self._patience * 2**f.messages]
            busy = self._backend.busy() if stalled else []
            for flight in stalled:
                flight.messages += 1
                silence = duration(time.monotonic() - flight.heard)
                where = flight.backend.awaited() or f"at {position(flight.thread)}"
                say(f"Waiting: the run with {self._name(flight.run)} has not advanced for {silence}: {where}", err)
            for line in busy[:8]:
                say(f"  {line}", err)


def _failure(error: BaseException) -> Failure:
    """Our own errors speak for themselves. Others come with their traceback."""
    cause = error
    # Ray wraps an error once for each process that it passes through.
    while isinstance(inner := getattr(cause, "cause", None), BaseException):
        cause = inner
    if isinstance(cause, RunError | InputError):
        return Failure(cause=str(cause))
    return Failure(cause=f"{type(cause).__name__}: {cause}", trace="".join(traceback.format_exception(error)))
