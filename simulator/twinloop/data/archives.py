"""The files in a folder, a zip file or a tar file. Nothing is ever unpacked to disk."""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from lzma import LZMAError
from pathlib import Path

from twinloop.data.limits import check_size
from twinloop.errors import InputError

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")

Members = dict[tuple[str, ...], bytes | str]
"""By the parts of each file's path: its content, or its place on disk."""


def is_collection(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith(SUFFIXES)


def members(path: Path) -> Members:
    """In the order of their paths, and without what operating systems leave behind."""
    walk = _folder if path.is_dir() else _zip if path.suffix.lower() == ".zip" else _tar
    try:
        found = {tuple(part for part in name.split("/") if part not in ("", ".")): item for name, item in walk(path)}
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, LZMAError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise InputError(f"{path.name} cannot be unpacked ({cause}). Copy it again, or unpack it.") from None
    return {parts: found[parts] for parts in sorted(found) if not any(map(_is_junk, parts))}


def _is_junk(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini", "@eadir")


def _folder(path: Path) -> Iterator[tuple[str, str]]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(path, onerror=fail, followlinks=True):
        here = Path(parent).resolve()
        # A link to a folder above would never end.
        folders[:] = [
            name for name in folders if not _is_junk(name) and not here.is_relative_to((here / name).resolve())
        ]
        inside = Path(parent).relative_to(path).as_posix()
        yield from ((f"{inside}/{name}", f"{parent}{os.sep}{name}") for name in names)


def _zip(path: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(item.file_size for item in archive.infolist()), f"Unpacked, {path.name}")
        for item in archive.infolist():
            if not (name := item.filename.replace("\\", "/")).endswith("/"):
                yield name, archive.read(item)


def _tar(path: Path) -> Iterator[tuple[str, bytes]]:
    total = 0
    with tarfile.open(path) as archive:
        for item in archive:
            check_size(total := total + item.size, f"Unpacked, {path.name}")
            if (item.isfile() or item.islnk()) and (file := archive.extractfile(item)):
                yield item.name, file.read()
