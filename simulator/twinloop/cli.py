"""The `twinloop` command. Each command imports what it needs, so that `--help` answers at once."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twinloop.errors import InputError, suggest
from twinloop.terminal import err, say, show_table

if TYPE_CHECKING:
    from twinloop.backend import Resources
    from twinloop.plan import Plan
    from twinloop.results.tables import Results

app = typer.Typer(
    help="Simulate attacks on machine learning, and the defenses against them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Scenario = Annotated[str, typer.Argument(help="A scenario file, or the name of a bundled one.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a dotted key. May be repeated.")
]
Actors = Annotated[
    str | None, typer.Option(metavar="N|per-worker", help="Worker actors.", show_default="one per available core")
]
Address = Annotated[str | None, typer.Option(help="The address of a Ray cluster of which this machine is a node.")]
BackendName = Annotated[str, typer.Option(metavar="ray|inline", help="Inline runs in one process, for debugging.")]

MOST_TABLE_ROWS = 24


@contextmanager
def _exit_status() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        say(f"Error: {error}", err)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except KeyboardInterrupt:
        say("Stopped. Finished runs are stored; the same command resumes.", err)
        raise typer.Exit(130) from None


@app.command()
def run(
    scenario: Scenario,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The output folder.", show_default="results/SCENARIO")] = None,
    address: Address = None,
    actors: Actors = None,
    backend: BackendName = "ray",
) -> None:
    """Run a scenario and draw its report. Runs that the output folder already holds are skipped."""
    from twinloop.runner import execute

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _exit_status():
        plan, resources = _show_plan(scenario, overrides, address, actors, backend)
        results = execute(plan, out, resources)
    _show_results(results)
    if results.manifest.failures:
        say(results.describe_failures(), err)
        raise typer.Exit(1)


@app.command()
def check(
    scenario: Scenario,
    overrides: Overrides = None,
    address: Address = None,
    actors: Actors = None,
    backend: BackendName = "ray",
) -> None:
    """Validate a scenario, and print its plan: runs, data and actors."""
    with _exit_status():
        plan, _ = _show_plan(scenario, overrides, address, actors, backend)
    for dataset in plan.datasets:
        if columns := dataset.describe_columns():
            say()
            show_table([f"Column of {dataset.name}", "Read as", "Missing", "Values"], columns)


@app.command("list")
def list_() -> None:
    """List the bundled scenarios, data sets, models, attacks, defenses and aggregators."""
    from twinloop.data.named import describe_named
    from twinloop.kinds import KINDS, config_of
    from twinloop.scenario.document import bundled

    groups = {
        "Scenarios": {
            name: path.read_text("utf-8").partition("\n")[0].lstrip("# ") for name, path in bundled().items()
        },
        "Data sets": describe_named(),
    }
    for kind in KINDS:
        for heading, family in config_of(kind).families.items():
            groups[heading] = {name: (item.__doc__ or "").partition("\n")[0] for name, item in family.members.items()}
    for heading, items in groups.items():
        show_table([heading, ""], items.items())
        say()


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="A bundled scenario.")],
    file: Annotated[Path | None, typer.Argument(help="Where to write it.", show_default="NAME.yaml")] = None,
) -> None:
    """Copy a bundled scenario, with its comments, to edit."""
    from twinloop.scenario.document import bundled

    with _exit_status():
        if name not in (scenarios := bundled()):
            raise InputError(f"No bundled scenario is named {name!r}. {suggest(name, scenarios)}")
        if (file := file or Path(f"{name}.yaml")).exists():
            raise InputError(f"{file} exists. Name another file: twinloop new {name} FILE")
        file.write_bytes(scenarios[name].read_bytes())
    say(f"Wrote {file}")


@app.command()
def fetch(names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Named data sets.")]) -> None:
    """Download data sets ahead of offline work."""
    from twinloop.data.named import BUILT_IN, locate

    with _exit_status():
        for name in names:
            say(f"{name}: {'built in' if name in BUILT_IN else locate(name)}")


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Output folders of earlier runs.")],
    out: Annotated[
        Path | None, typer.Option(help="Where to write.", show_default="DIR itself, or results/merged for several")
    ] = None,
) -> None:
    """Draw the report again from stored runs. Several folders are merged into one."""
    from twinloop.results.merging import gather
    from twinloop.runner import publish

    with _exit_status(), gather(folders, out) as results:
        publish(results)
    _show_results(results)


def _show_plan(
    scenario: str, overrides: list[str] | None, address: str | None, actors: Any, backend: str
) -> "tuple[Plan, Resources]":
    from twinloop.backend import Resources, available_cores
    from twinloop.plan import make_plan
    from twinloop.scenario.document import override

    plan = make_plan(scenario, [override(assignment) for assignment in overrides or ()])
    resources = Resources(backend, int(actors) if actors and actors.isdecimal() else actors, address, plan.workers)
    keys = [key for key in plan.manifest.runs[0].columns if key != "seed"]
    seeds = len({run.config.seed for run in plan.runs})
    say(f"Runs:   {len(plan.runs)} of kind {plan.manifest.kind}, over {' × '.join([*keys, _count(seeds, 'seed')])}")
    for description in dict.fromkeys(dataset.describe() for dataset in plan.datasets):
        say(f"Data:   {description}")
    if backend == "inline":
        say("Actors: none; everything runs in this process")
    elif not plan.workers:
        say(f"Actors: none; Ray tasks on {address or _count(available_cores(), 'core')}")
    elif address and not actors:
        say(f"Actors: 1 server, and a worker actor per core of {address}, playing {plan.workers} workers")
    else:
        count = _count(resources.worker_actors(available_cores()), "worker actor")
        say(f"Actors: 1 server, and {count} playing {plan.workers} workers")
    for note in dict.fromkeys([*plan.notes, *(note for dataset in plan.datasets for note in dataset.notes)]):
        say(f"Note:   {note}")
    return plan, resources


def _show_results(results: "Results") -> None:
    from twinloop.kinds import config_of

    say()
    if results.records:
        table = results.summary(config_of(results.manifest.kind).headline)
        show_table(list(table.columns), table.head(MOST_TABLE_ROWS).to_numpy().tolist())
        if len(table) > MOST_TABLE_ROWS:
            say(f"... and {len(table) - MOST_TABLE_ROWS} more rows in the report")
        say()
    for warning in results.warnings():
        say(f"Note: {warning}")
    if results.resumed:
        say(f"Skipped {_count(results.resumed, 'run')} already stored.")
    say(f"Report: {results.folder / 'report.html'}")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
