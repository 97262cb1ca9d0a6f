"""A sweep's records as DataFrames."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, overload

import pandas as pd

from twinloop import atomic
from twinloop.data.formulas import to_csv
from twinloop.results.record import Entry, Manifest, Record, Row
from twinloop.results.store import MANIFEST, Store
from twinloop.results.text import describe, mean_and_sd, show

PIECE_ROWS = 1000
"""Rows become columns this many at a time, since a row as a dictionary takes ten times the memory."""


@dataclass(frozen=True)
class StoredRuns(Sequence[tuple[Entry, Record]]):
    """Each stored run with its record, which is read when it is reached."""

    entries: list[Entry]
    records: Mapping[str, Record]

    @overload
    def __getitem__(self, index: int) -> tuple[Entry, Record]: ...
    @overload
    def __getitem__(self, index: slice) -> StoredRuns: ...
    def __getitem__(self, index: int | slice) -> tuple[Entry, Record] | StoredRuns:
        if isinstance(index, slice):
            return StoredRuns(self.entries[index], self.records)
        return self.entries[index], self.records[self.entries[index].id]

    def __len__(self) -> int:
        return len(self.entries)


@dataclass(frozen=True)
class Overview:
    """What the records have to say taken together."""

    warnings: Counter[str] = field(default_factory=Counter)
    data: dict[str, dict[str, Any]] = field(default_factory=dict)
    nodes: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    folder: Path
    manifest: Manifest
    records: Mapping[str, Record]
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
    def stored(self) -> Sequence[tuple[Entry, Record]]:
        return StoredRuns([entry for entry in self.manifest.runs if entry.id in self.records], self.records)

    @cached_property
    def overview(self) -> Overview:
        overview = Overview()
        for record in self.records.values():
            overview.warnings.update(record.warnings)
            overview.data[record.data["description"]] = record.data
            for node, work in record.nodes.items():
                overview.nodes[node].update({"runs": 1, **work})
        return overview

    @property
    def nodes(self) -> pd.DataFrame:
        """A row per node of a cluster: the runs that it had a part in, and what it did for them."""
        columns = ["runs", "server_calls", "worker_calls", "tasks", "seconds"]
        rows = [[node, *(work[name] for name in columns)] for node, work in sorted(self.overview.nodes.items())]
        return pd.DataFrame(rows, columns=["node", *columns]).astype(dict.fromkeys(columns[:-1], int))

    @property
    def keys(self) -> list[str]:
        """The columns that tell points apart: all but the seed, and those that tell a run's rows apart."""
        keys = [key for key in self.manifest.runs[0].columns if key != "seed"]
        return [*keys, *(key for key in ("method", "class") if key in self.runs and key not in keys)]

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
        counts = self.overview.warnings
        warnings = [f"{warning} ({count} of {len(self.records)} runs)" for warning, count in counts.items()]
        if absent := {entry.id for entry in self.manifest.runs} - set(self.records) - set(self.manifest.failures):
            remedy = "Run again, or add the missing shards, to complete them."
            if shard := self.manifest.shard:
                remedy = f"This is shard {shard}; `twinloop report` merges the shards' folders."
            warnings.append(f"Runs that are not stored and are left out: {len(absent)}. {remedy}")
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
                with atomic.writing(self.folder / name) as file:
                    header = len(to_csv(table.head(0)))
                    for first in range(0, len(table), PIECE_ROWS):
                        file.write(to_csv(table[first : first + PIECE_ROWS])[header * bool(first) :].encode())

    def _stack(self, rows_of: Callable[[Record], list[Row]]) -> pd.DataFrame:
        rows = ({**entry.columns, **row, "run": record.id} for entry, record in self.stored for row in rows_of(record))
        pieces = [pd.DataFrame(piece) for piece in iter(lambda: list(islice(rows, PIECE_ROWS)), [])]
        # A column that is empty throughout one piece has no type there.
        table = pd.concat(pieces, ignore_index=True).infer_objects() if pieces else pd.DataFrame()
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
