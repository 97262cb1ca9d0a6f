"""Carrying out a plan: skip the stored runs, do the others, then write the tables and the report."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from twinloop.backend import Backend, Resources, open_backend
from twinloop.errors import RunError
from twinloop.host import ONE_THREAD, environment
from twinloop.kinds import config_of
from twinloop.lanes import Lanes
from twinloop.lazy import meanwhile
from twinloop.plan import Plan, Run, make_plan
from twinloop.portions import sized, sliced
from twinloop.results.record import Failure
from twinloop.results.store import Store
from twinloop.results.tables import Results
from twinloop.results.text import describe
from twinloop.scenario.document import settings_of
from twinloop.terminal import progress_bar

DRAWING = ("matplotlib.figure", "matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf", "jinja2")


def run(
    scenario: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    backend: str = "ray",
    actors: int | Literal["per-worker"] | None = None,
    actors_per_gpu: int = Resources.actors_per_gpu,
    address: str | None = None,
    shard: str | None = None,
    share: bool = True,
    report: bool = True,
) -> Results:
    """Run a scenario file, a bundled scenario or a dictionary, as `twinloop run` does.

    `overrides` maps dotted keys to values. `shard="2/8"` does the second of eight slices. `share=False` makes each
    run do all of its own trainings. `report=False` writes the tables but draws nothing. A Ray instance that is
    already running in this process is used and left running.

    Raises InputError before any run starts, or RunError once all the others have finished and are stored.
    """
    settings = settings_of(overrides or {})
    resources = Resources(backend, actors, address, actors_per_gpu=actors_per_gpu)
    results = execute(sliced(make_plan(scenario, settings), shard), out, resources, share=share, report=report)
    if results.manifest.failures:
        raise RunError(results.describe_failures())
    return results


def execute(
    plan: Plan, out: str | Path | None, resources: Resources, *, share: bool = True, report: bool = True
) -> Results:
    with Runner(resources) as runner:
        return runner.execute(plan, out, share=share, report=report)


class Runner(ExitStack):
    """Executes plans, one after another, on one backend. It starts when a plan first has a run to do."""

    def __init__(self, resources: Resources) -> None:
        super().__init__()
        self._resources = resources
        self._backend: Backend | None = None

    def execute(self, plan: Plan, out: str | Path | None, *, share: bool = True, report: bool = True) -> Results:
        """Failed runs raise nothing: they are in the results' `manifest.failures`."""
        store = Store(Path(out or Path("results", _folder_name(plan))))
        resources = sized(self._resources, plan)
        with store.claim():
            pending = [run for run in plan.runs if not store.record(run.id)]
            # A cluster that cannot be used must not displace the folder's last sweep.
            with meanwhile(*DRAWING * report):
                backend = self._prepare(resources) if pending else None
            store.begin(plan.manifest)
            failures = _run_all(plan, pending, backend, store, share) if backend else {}
            manifest = plan.manifest.model_copy(update={"failures": failures})
            store.save_manifest(manifest)
            results = Results(store.folder, manifest, store.records(manifest), resumed=len(plan.runs) - len(pending))
            publish(results, report=report)
        return results

    def _prepare(self, resources: Resources) -> Backend:
        if self._backend:
            self._backend.resize(resources)
        else:
            self._backend = self.enter_context(open_backend(resources))
        return self._backend


def _run_all(plan: Plan, pending: list[Run], backend: Backend, store: Store, share: bool) -> dict[str, Failure]:
    columns = {entry.id: entry.columns for entry in plan.manifest.runs}
    with (
        progress_bar(len(plan.runs), len(plan.runs) - len(pending)) as bar,
        environment(ONE_THREAD),
        threadpool_limits(1),
    ):
        return Lanes(backend, store, bar, lambda run: describe(columns[run.id])).run_all(pending, share=share)


def publish(results: Results, *, report: bool = True) -> None:
    """Write what is derived from the records."""
    from twinloop.results import page

    results.write_tables()
    page.remove(results.folder)
    if report:
        kind = config_of(results.manifest.kind)
        page.write(results, kind.report(results) if results.records else [], [*kind.headline, *kind.also_tabled])


def _folder_name(plan: Plan) -> str:
    shard = plan.manifest.shard
    return f"{plan.manifest.name}-{shard.replace('/', '-of-')}" if shard else plan.manifest.name
