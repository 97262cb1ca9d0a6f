"""An output folder's records and manifest."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from twinloop import atomic
from twinloop.errors import InputError
from twinloop.results.record import FORMAT, Manifest, Record

MANIFEST = "resolved.json"
OUTPUTS = ("report.html", "runs.csv", "rounds.csv", "table.tex", "figures", "runs", "earlier")

S = TypeVar("S", Manifest, Record)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def claim(self, manifest: Manifest | None = None) -> Iterator[None]:
        """Hold the folder against other commands, and make `manifest` its current sweep.

        The manifest of a different sweep moves to `earlier/`, from where `report` can still draw it.
        """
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
            if manifest:
                if (self.folder / MANIFEST).exists() and self.manifest().runs != manifest.runs:
                    (earlier := self.folder / "earlier").mkdir(exist_ok=True)
                    number = 1 + max((int(p.stem) for p in earlier.glob("*.json") if p.stem.isdecimal()), default=0)
                    atomic.write(earlier / f"{number}.json", (self.folder / MANIFEST).read_bytes())
                self.save_manifest(manifest)
            yield

    def manifest(self, name: str = MANIFEST) -> Manifest:
        try:
            return _read(self.folder / name, Manifest)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{self.folder} holds no results: it has no {name}. Give the --out of a run.") from None
        except InputError:
            raise
        except ValueError:
            raise InputError(f"{self.folder / name} is damaged or not twinloop's. Use another folder.") from None

    def save_manifest(self, manifest: Manifest) -> None:
        atomic.write(self.folder / MANIFEST, manifest.model_dump_json(indent=1))

    def record(self, run_id: str) -> Record | None:
        """None if the run is not stored, or not whole."""
        try:
            record = _read(self.folder / "runs" / f"{run_id}.json", Record)
        except InputError:
            raise
        except (FileNotFoundError, ValueError):
            return None
        return record if all(self.file(run_id, name).is_file() for name in record.file_names) else None

    def records(self, manifest: Manifest) -> dict[str, Record]:
        return {key: record for key in dict.fromkeys(e.id for e in manifest.runs) if (record := self.record(key))}

    def file(self, run_id: str, name: str) -> Path:
        return self.folder / "runs" / run_id / Path(name).name

    def save(self, record: Record) -> None:
        (self.folder / "runs").mkdir(exist_ok=True)
        for name, content in record.files.items():
            self.file(record.id, name).parent.mkdir(exist_ok=True)
            atomic.write(self.file(record.id, name), content)
        named = record.model_copy(update={"file_names": list(record.files)})
        atomic.write(self.folder / "runs" / f"{record.id}.json", named.model_dump_json())


def _read(path: Path, kind: type[S]) -> S:
    stored = json.loads(path.read_bytes())
    if isinstance(stored, dict) and isinstance(stored.get("format"), int) and stored["format"] > FORMAT:
        raise InputError(f"{path} has format {stored['format']}, and this version reads up to {FORMAT}. Upgrade it.")
    return kind.model_validate(stored)
