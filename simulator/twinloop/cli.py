"""The `twinloop` command. Each command imports what it needs, so that `--help` answers at once."""

import atexit
import gc
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twinloop.errors import InputError, RunError, suggest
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
ActorsPerGpu = Annotated[int, typer.Option(metavar="N", help="The most actors that share a GPU.")]
Address = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="The head of a Ray cluster to run on.")]
Shard = Annotated[str | None, typer.Option(metavar="I/N", help="Do the I-th of N slices of the runs.")]
BackendName = Annotated[str, typer.Option(metavar="ray|inline", help="Inline runs in one process, for debugging.")]

MOST_TABLE_ROWS = 24


@contextmanager
def _exit_status() -> Iterator[None]:
    try:
        yield
    except (InputError, RunError, OSError) as error:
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
    actors_per_gpu: ActorsPerGpu = 4,
    backend: BackendName = "ray",
    shard: Shard = None,
    sharing: Annotated[bool, typer.Option(help="Let runs reuse each other's identical trainings.")] = True,
) -> None:
    """Run a scenario and draw its report. Runs that the output folder already holds are skipped."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _exit_status():
        from twinloop.runner import execute

        resources = _resources(backend, actors, actors_per_gpu, address)
        results = execute(_show_plan(scenario, overrides, resources, shard), out, resources, share=sharing)
    _show_results(results)
    # Collecting what is about to end anyway takes a third of a second.
    atexit.register(gc.freeze)
    if results.manifest.failures:
        say(results.describe_failures(), err)
        raise typer.Exit(1)


@app.command()
def check(
    scenario: Scenario,
    overrides: Overrides = None,
    address: Address = None,
    actors: Actors = None,
    actors_per_gpu: ActorsPerGpu = 4,
    backend: BackendName = "ray",
    shard: Shard = None,
) -> None:
    """Validate a scenario, and print its plan: runs, data and actors."""
    with _exit_status():
        plan = _show_plan(scenario, overrides, _resources(backend, actors, actors_per_gpu, address), shard)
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
def reproduce(
    papers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PAPER]...", help="Such as cross-learning, or a kind.", show_default="all"),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A few minutes, offline, with no verdicts.")] = False,
    out: Annotated[Path | None, typer.Option(help="The output folder.", show_default="results/reproduce")] = None,
    address: Address = None,
    actors: Actors = None,
    backend: BackendName = "ray",
) -> None:
    """Run the papers' experiments, and set each published claim beside our figures."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _exit_status():
        from twinloop.reproduction.run import reproduce

        done = reproduce(papers or [], out, _resources(backend, actors, 4, address), say, quick=quick)
    table = done.table.drop(columns="why", errors="ignore")
    say()
    show_table(list(table.columns), table.to_numpy().tolist())
    say(f"\nReport: {done.folder / 'report.html'}")
    if done.failed:
        say("\n".join(done.failed), err)
        raise typer.Exit(1)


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


@app.command()
def node(
    head: Annotated[bool, typer.Option("--head", help="Start a new cluster.")] = False,
    address: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Join the cluster with this head.")] = None,
    host: Annotated[
        str | None, typer.Option(metavar="IP", help="Where other nodes reach this one.", show_default="found")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The head's port.")] = 6379,
    cores: Annotated[int | None, typer.Option(min=0, help="Cores to offer.", show_default="all available")] = None,
    wait: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for the head.")] = 60,
) -> None:
    """Start a cluster's head, or join one, until stopped. All nodes need the same secret in RAY_AUTH_TOKEN."""
    from twinloop.backend import run_node

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _exit_status(), suppress(KeyboardInterrupt):
        if head == bool(address):
            raise InputError("Give either --head, to start a cluster, or --address HOST:PORT, to join one.")
        run_node(address=address, host=host, port=port, cores=cores, wait=wait)


def _resources(backend: str, actors: Any, actors_per_gpu: int, address: str | None) -> Resources:
    from twinloop.backend import Resources

    actors = int(actors) if actors and actors.isdecimal() else actors
    return Resources(backend, actors, address, actors_per_gpu=actors_per_gpu)


def _show_plan(scenario: str, overrides: list[str] | None, resources: Resources, shard: str | None) -> Plan:
    from twinloop.layout import size, this_machine
    from twinloop.plan import make_plan
    from twinloop.portions import sized, sliced
    from twinloop.scenario.document import override

    whole = make_plan(scenario, [override(assignment) for assignment in overrides or ()])
    plan = sliced(whole, shard)
    resources, cores = sized(resources, plan), this_machine().cores
    keys = [key for key in plan.manifest.runs[0].columns if key != "seed"]
    seeds = len({run.config.seed for run in whole.runs})
    say(f"Runs:   {len(whole.runs)} of kind {plan.manifest.kind}, over {' × '.join([*keys, _count(seeds, 'seed')])}")
    if shard:
        say(f"Shard:  {shard}, with {_count(len(plan.runs), 'run')}")
    for description in dict.fromkeys(dataset.describe() for dataset in plan.datasets):
        say(f"Data:   {description}")
    if resources.backend == "inline":
        say("Actors: none; everything runs in this process")
    elif not resources.workers:
        say(f"Actors: none; Ray tasks on {'the cluster' if resources.address else _count(cores, 'core')}")
    elif resources.address and not resources.actors:
        say(f"Actors: 1 server, and a worker actor per core of the cluster, playing {plan.workers} workers")
    else:
        count = _count(resources.worker_actors(cores), "worker actor")
        say(f"Actors: 1 server, and {count} playing {plan.workers} workers")
    if resources.memory > 1e9:
        say(f"Memory: about {size(resources.memory)} for the largest run")
    for note in dict.fromkeys([*plan.notes, *(note for dataset in plan.datasets for note in dataset.notes)]):
        say(f"Note:   {note}")
    return plan


def _show_results(results: Results) -> None:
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
