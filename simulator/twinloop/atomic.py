"""Writing a file so that readers see all of it or none of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".twinloop-partial"


class WriteError(OSError):
    """An output could not be written. It ends the command, since the next run would fare no better."""


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror}. Finished runs are stored; once that is fixed, the same command "
            "resumes."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write(path: Path, content: str | bytes) -> None:
    with writing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
