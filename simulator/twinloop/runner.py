"""Carrying out a plan: skip the stored runs, do the others, then write the tables and the report."""

import time
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from twinloop.backend import Backend, Resources, open_backend
from twinloop.errors import RunError
from twinloop.kinds import Context, Memo, config_of
from twinloop.plan import Plan, Run, make_plan
from twinloop.results.record import Failure, Record
from twinloop.results.store import Store
from twinloop.results.tables import Results
from twinloop.scenario.document import Setting
from twinloop.terminal import progress_bar


def run(
    scenario: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    backend: str = "ray",
    actors: int | Literal["per-worker"] | None = None,
    address: str | None = None,
    report: bool = True,
) -> Results:
    """Run a scenario file, a bundled scenario or a dictionary, as `twinloop run` does.

    `overrides` maps dotted keys to values. `report=False` writes the tables but draws nothing. A Ray instance
    that is already running in this process is used and left running.

    Raises InputError before any run starts, or RunError once all the others have finished and are stored.
    """
    settings = [Setting(tuple(key.split(".")), value, "overrides") for key, value in (overrides or {}).items()]
    plan = make_plan(scenario, settings)
    results = execute(plan, out, Resources(backend, actors, address, plan.workers), report=report)
    if results.manifest.failures:
        raise RunError(results.describe_failures())
    return results


def execute(plan: Plan, out: str | Path | None, resources: Resources, *, report: bool = True) -> Results:
    store = Store(Path(out or Path("results", plan.manifest.name)))
    with store.claim(plan.manifest):
        pending = [run for run in plan.runs if not store.record(run.id)]
        failures: dict[str, Failure] = {}
        if pending:
            # A second BLAS thread changes the last bits, and training amplifies that.
            with (
                progress_bar(len(plan.runs), len(plan.runs) - len(pending)) as advance,
                open_backend(resources) as backend,
                threadpool_limits(1),
            ):
                failures = _run_all(pending, backend, store, advance)
        manifest = plan.manifest.model_copy(update={"failures": failures})
        store.save_manifest(manifest)
        results = Results(store.folder, manifest, store.records(manifest), resumed=len(plan.runs) - len(pending))
        publish(results, report=report)
    return results


def publish(results: Results, *, report: bool = True) -> None:
    """Write what is derived from the records."""
    from twinloop.results import page

    results.write_tables()
    page.remove(results.folder)
    if report:
        kind = config_of(results.manifest.kind)
        page.write(results, kind.report(results) if results.records else [], [*kind.headline, *kind.also_tabled])


def _run_all(runs: list[Run], backend: Backend, store: Store, advance: Callable[[float], None]) -> dict[str, Failure]:
    common = Context(runs[0].dataset, backend, prepared=Memo(backend.lanes + 1))
    failures: dict[str, Failure] = {}

    def attempt(run: Run) -> None:
        done = 0.0

        def progress(share: float) -> None:
            nonlocal done
            advance(share - done)
            done = share

        started = time.perf_counter()
        try:
            outcome = run.config.run(replace(common, dataset=run.dataset, progress=progress))
        except Exception as error:
            # One point of a sweep must not take the others with it.
            cause = getattr(error, "cause", None) or error
            trace = "" if isinstance(cause, RunError) else "".join(traceback.format_exception(error))
            failures[run.id] = Failure(cause=f"{type(cause).__name__}: {cause}" if trace else str(cause), trace=trace)
        else:
            seconds = time.perf_counter() - started
            rows = [{**row, "seconds": row.get("seconds", seconds)} for row in outcome.rows]
            config = run.config.model_dump(mode="json")
            store.save(Record(**{**dict(outcome), "rows": rows}, id=run.id, config=config, data=run.dataset.summary()))
        progress(1)

    if backend.lanes == 1:
        for run in runs:
            attempt(run)
        return failures
    with ThreadPoolExecutor(backend.lanes) as lanes:
        try:
            list(lanes.map(attempt, runs))
        except BaseException:
            lanes.shutdown(wait=False, cancel_futures=True)
            backend.cancel()
            raise
    return failures
