"""From a scenario to its runs: validated, with their data read and their ids fixed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version
from typing import Any

from twinloop.data.dataset import Dataset
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError, suggest
from twinloop.kinds import KINDS, RunConfig, config_of
from twinloop.results.record import Entry, Manifest
from twinloop.scenario import document
from twinloop.scenario.document import Setting, plain
from twinloop.scenario.sweep import MOST_RUNS, Sweep

PACKAGES = ("twinloop", "numpy", "scipy", "pandas", "scikit-learn", "networkx", "torch", "xgboost", "pulp", "ray")


@dataclass(frozen=True)
class Run:
    id: str
    config: RunConfig
    dataset: Dataset


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    runs: list[Run]
    """Each distinct run once, with those that share their data side by side."""
    datasets: list[Dataset]
    notes: list[str]

    @property
    def workers(self) -> int:
        return max(run.config.simulated_workers() for run in self.runs)


def make_plan(scenario: str | Path | Mapping[str, Any], overrides: Sequence[Setting] = ()) -> Plan:
    source = document.read(scenario)
    sweep = Sweep(source, overrides)
    kind = sweep.setting("kind")
    if not isinstance(kind.value, str) or kind.value not in KINDS:
        raise kind.error(f"{'Required' if kind.value is None else 'Unknown kind'}. {suggest(kind.value, KINDS)}")
    points = sweep.points(config_of(kind.value))
    if (total := sum(point.config.repeats for point in points)) > MOST_RUNS:
        raise source.root.error(f"The scenario has {total:,} runs; the limit is {MOST_RUNS:,}. Lower `repeats`.")

    datasets: dict[DataSpec, Dataset] = {}
    runs: dict[str, Run] = {}
    entries: dict[tuple[str, str | None], Entry] = {}
    for point in points:
        if (spec := point.config.data) not in datasets:
            datasets[spec] = load_dataset(spec)
        try:
            point.config.check(datasets[spec])
        except InputError as error:
            where = ", ".join(f"{key}={value}" for key, value in point.columns.items() if value is not None)
            raise source.root.error(f"{error} (At {where}.)" if where else str(error)) from None
        for seed in range(point.config.seed, point.config.seed + point.config.repeats):
            config = point.config.model_copy(update={"seed": seed, "repeats": 1})
            run = Run(run_id(config, datasets[spec]), config, datasets[spec])
            runs.setdefault(run.id, run)
            entry = Entry(id=run.id, columns={**point.columns, "seed": seed})
            entries.setdefault((run.id, repr(entry.columns)), entry)

    manifest = Manifest(
        name=source.name,
        kind=kind.value,
        scenario=json.loads(json.dumps(plain(source.root.value), default=repr)),
        overrides={setting.dotted: repr(setting.value) for setting in overrides},
        first_point=points[0].config.model_dump(mode="json"),
        versions=versions(),
        runs=list(entries.values()),
    )
    order = {spec: position for position, spec in enumerate(datasets)}
    ordered = sorted(runs.values(), key=lambda run: (order[run.config.data], run.config.seed))
    return Plan(manifest, ordered, list(datasets.values()), sweep.notes())


def run_id(config: RunConfig, dataset: Dataset) -> str:
    """A hash of all that decides a result. The data counts by its content, so a moved folder still resumes."""
    point = config.model_dump(mode="json", exclude={"data": {"path", "test"}})
    files = [_file_digest(path, path.stat().st_mtime_ns) for path in _paths(config.model_dump(exclude={"data"}))]
    return sha256(json.dumps([point, dataset.digest, files, code_digest(), versions()]).encode()).hexdigest()[:20]


def _paths(settings: Any) -> list[Path]:
    """Every file that the settings name, such as the rows to `apply` a method to. A folder stands for its files."""
    if isinstance(settings, Path):
        return [path for path in [settings, *sorted(settings.rglob("*"))] if path.is_file()]
    parts = settings.values() if isinstance(settings, dict) else settings if isinstance(settings, list | tuple) else ()
    return [path for part in parts for path in _paths(part)]


@cache
def _file_digest(path: Path, modified: int) -> str:
    return sha256(path.read_bytes()).hexdigest()


@cache
def versions() -> dict[str, str]:
    found = {"python": python_version()}
    for package in PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found


@cache
def code_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()
