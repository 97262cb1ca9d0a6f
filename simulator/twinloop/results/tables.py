"""A sweep's records as DataFrames."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from twinloop import atomic
from twinloop.results.record import Entry, Manifest, Record, Row
from twinloop.results.store import MANIFEST, Store
from twinloop.results.text import describe, mean_and_sd, show, to_csv


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    folder: Path
    manifest: Manifest
    records: dict[str, Record]
    """By run id. A run that failed or never ran has none."""
    resumed: int = 0
    """How many runs were stored already."""

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run, or per run and method: the case, the swept keys, the seed and the metrics."""
        return self._stack(lambda record: record.rows)

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """A row per run and round."""
        return self._stack(lambda record: record.rounds)

    def table(self, name: str) -> pd.DataFrame:
        """One of the records' further tables, such as 'ledger', over all runs."""
        parts = [
            pd.DataFrame({**entry.columns, **record.tables[name], "run": record.id})
            for entry, record in self.stored
            if record.tables.get(name)
        ]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def file(self, run_id: str, name: str) -> Path:
        """Where a run's output file is."""
        return Store(self.folder).file(run_id, name)

    @cached_property
    def stored(self) -> list[tuple[Entry, Record]]:
        return [(entry, self.records[entry.id]) for entry in self.manifest.runs if entry.id in self.records]

    @property
    def keys(self) -> list[str]:
        """The columns that tell points apart: all but the seed."""
        keys = [key for key in self.manifest.runs[0].columns if key != "seed"]
        return [*keys, "method"] if "method" in self.runs and "method" not in keys else keys

    def summary(self, metrics: Sequence[str]) -> pd.DataFrame:
        """A row per point, as text: the mean ± SD of each metric over the seeds."""
        metrics = [metric for metric in metrics if metric in self.runs and self.runs[metric].notna().any()]
        groups = self.runs.groupby(self.keys, sort=False, dropna=False) if self.keys else [((), self.runs)]
        return pd.DataFrame(
            [
                [*map(show, point), *(mean_and_sd(runs[metric], self.runs[metric]) for metric in metrics)]
                for point, runs in groups
            ],
            columns=[*self.keys, *metrics],
        )

    def warnings(self) -> list[str]:
        counts = Counter(warning for record in self.records.values() for warning in record.warnings)
        warnings = [f"{warning} ({count} of {len(self.records)} runs)" for warning, count in counts.items()]
        if absent := {entry.id for entry in self.manifest.runs} - set(self.records) - set(self.manifest.failures):
            warnings.append(f"Runs that are not stored and are left out: {len(absent)}. Run again to complete them.")
        return warnings

    def failures(self) -> list[tuple[str, str]]:
        """Each failed run, and its cause."""
        failed = self.manifest.failures
        return [(describe(entry.columns), failed[entry.id].cause) for entry in self.manifest.runs if entry.id in failed]

    def describe_failures(self) -> str:
        lines = [f"  {where}: {cause}" for where, cause in self.failures()]
        trace = next(iter(self.manifest.failures.values())).trace
        head = f"Failed runs, which the same command will try again ({len(lines)}):"
        return "\n".join(filter(None, [trace, head, *lines[:10], "  ..." * (len(lines) > 10)]))

    def write_tables(self) -> None:
        for name, table in (("runs.csv", self.runs), ("rounds.csv", self.rounds)):
            if table.empty:
                (self.folder / name).unlink(missing_ok=True)
            else:
                atomic.write(self.folder / name, to_csv(table))

    def _stack(self, rows_of: Callable[[Record], list[Row]]) -> pd.DataFrame:
        rows: list[dict[str, Any]] = [
            {**entry.columns, **row, "run": record.id} for entry, record in self.stored for row in rows_of(record)
        ]
        table = pd.DataFrame(rows)
        table = table[sorted(table.columns, key=lambda column: (column == "run", column == "seconds"))]
        return table.astype(dict.fromkeys(table.columns[table.isna().all()], float))

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}, {len(self.records)} runs)"


def load(folder: str | Path) -> Results:
    """Open an output folder, or one of the manifests in its `earlier/`."""
    path = Path(folder)
    is_earlier = path.is_file() and path.parent.name == "earlier"
    store = Store(path.parent.parent if is_earlier else path)
    manifest = store.manifest(f"earlier/{path.name}" if is_earlier else MANIFEST)
    return Results(store.folder, manifest, store.records(manifest))
