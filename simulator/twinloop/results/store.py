"""An output folder's records and manifest."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from twinloop import atomic
from twinloop.errors import InputError
from twinloop.results.checkpoint import CheckpointFile
from twinloop.results.record import FORMAT, Manifest, Record

MANIFEST = "resolved.json"
OUTPUTS = ("report.html", "runs.csv", "rounds.csv", "table.tex", "figures", "runs", "earlier")

OPENING = b'{\n "format": '
"""How every manifest begins, which tells one that was cut short from a file of the user's."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Hold the folder against other commands."""
        if not (self.folder / MANIFEST).exists() and (ours := [n for n in OUTPUTS if (self.folder / n).exists()]):
            raise InputError(f"{self.folder / ours[0]} is not twinloop's and would be overwritten. Use another --out.")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.folder / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another command is writing to {self.folder}. Wait, or use another --out.") from None
        except OSError as error:
            raise InputError(f"Cannot write to {self.folder}: {error.strerror}. Use another --out.") from None
        with lock:
            for folder in (self.folder, *(self.folder / name for name in ("runs", "figures", "earlier"))):
                for partial in folder.glob(f"{'**/' * (folder != self.folder)}.*{atomic.PARTIAL}"):
                    partial.unlink()
            yield

    def begin(self, manifest: Manifest) -> None:
        """Make `manifest` the folder's current sweep.

        The manifest of a different sweep moves to `earlier/`, from where `report` can still draw it.
        """
        self._set_aside(manifest)
        self.save_manifest(manifest)

    def _set_aside(self, successor: Manifest) -> None:
        if not (self.folder / MANIFEST).exists():
            return
        stored = (self.folder / MANIFEST).read_bytes()
        if OPENING.startswith(stored[: len(OPENING)]) and not stored.rstrip().endswith(b"\n}"):
            return
        # Through JSON, in which a tuple is a list and infinity is null.
        if self.manifest().runs != Manifest.model_validate_json(successor.model_dump_json()).runs:
            earlier = self.folder / "earlier"
            number = 1 + max((int(p.stem) for p in earlier.glob("*.json") if p.stem.isdecimal()), default=0)
            atomic.write(earlier / f"{number}.json", stored)

    def manifest(self, name: str = MANIFEST) -> Manifest:
        try:
            return _read(self.folder / name, Manifest)
        except FileNotFoundError, NotADirectoryError:
            raise InputError(f"{self.folder} holds no results: it has no {name}. Give the --out of a run.") from None
        except InputError:
            raise
        except ValueError:
            raise InputError(
                f"{self.folder / name} is cut short or not twinloop's. Run the scenario again, or use another folder."
            ) from None

    def save_manifest(self, manifest: Manifest) -> None:
        atomic.write(self.folder / MANIFEST, manifest.model_dump_json(indent=1))

    def record(self, run_id: str) -> Record | None:
        """None if the run is not stored, or not whole."""
        try:
            record = _read(self.folder / "runs" / f"{run_id}.json", Record)
        except InputError:
            raise
        except FileNotFoundError, ValueError:
            return None
        return record if all(self.file(run_id, name).is_file() for name in record.file_names) else None

    def records(self, manifest: Manifest) -> Records:
        return Records(self, manifest)

    def checkpoint(self, run_id: str) -> CheckpointFile:
        return CheckpointFile(self._checkpoint_path(run_id))

    def file(self, run_id: str, name: str) -> Path:
        return self.folder / "runs" / run_id / Path(name).name

    def save(self, record: Record) -> None:
        for name, content in record.files.items():
            atomic.write(self.file(record.id, name), content)
        named = record.model_copy(update={"file_names": list(record.files)})
        atomic.write(self.folder / "runs" / f"{record.id}.json", named.model_dump_json())
        self._checkpoint_path(record.id).unlink(missing_ok=True)

    def _checkpoint_path(self, run_id: str) -> Path:
        return self.folder / "runs" / f"{run_id}.checkpoint"


class Records(Mapping[str, Record]):
    """A manifest's whole records by run id. Each is read when it is asked for, so that any sweep fits in memory."""

    def __init__(self, store: Store, manifest: Manifest) -> None:
        self._store = Store(store.folder.absolute())
        self._ids = {key: None for key in dict.fromkeys(entry.id for entry in manifest.runs) if store.record(key)}

    def __getitem__(self, run_id: str) -> Record:
        if run_id not in self._ids:
            raise KeyError(run_id)
        if not (record := self._store.record(run_id)):
            raise InputError(f"The record of run {run_id} is no longer in {self._store.folder}. Run it again.")
        return record

    def __contains__(self, run_id: object) -> bool:
        return run_id in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)


def _read[S: (Manifest, Record)](path: Path, kind: type[S]) -> S:
    stored = json.loads(path.read_bytes())
    if isinstance(stored, dict) and isinstance(stored.get("format"), int) and stored["format"] > FORMAT:
        raise InputError(f"{path} has format {stored['format']}, and this version reads up to {FORMAT}. Upgrade it.")
    return kind.model_validate(stored)
