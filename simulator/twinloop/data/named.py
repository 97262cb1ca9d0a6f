"""Named data sets: files in the data folder, downloaded from OpenML when absent."""

import gzip
import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from twinloop import atomic
from twinloop.data import archives
from twinloop.data.built_in import BUILT_IN as BUILT_IN
from twinloop.errors import InputError, suggest

SUFFIXES = (".npz", ".parquet", ".csv", ".csv.gz", ".tsv", ".tsv.gz", ".xlsx", *archives.SUFFIXES)


@dataclass(frozen=True)
class Known:
    summary: str
    credit: str
    openml: int | None
    shape: tuple[int, ...]
    """What a download must hold."""
    test_rows: int = 0


KNOWN = {
    "mnist": Known("Handwritten digits", "LeCun, Cortes, Burges; CC BY-SA 3.0", 554, (70_000, 28, 28), 10_000),
    "fashion-mnist": Known("Clothing images", "Xiao, Rasul, Vollgraf; MIT", 40996, (70_000, 28, 28), 10_000),
    "adult": Known("Census income", "Becker, Kohavi; CC BY 4.0", 1590, (48_842, 14)),
    "bank": Known("Bank marketing calls", "Moro, Cortez, Rita; CC BY 4.0", 1461, (45_211, 16)),
    "spambase": Known("Spam e-mail", "Hopkins, Reeber, Forman, Suermondt; CC BY 4.0", 44, (4_601, 57)),
    "cifar10-jpeg": Known("Small photos, as JPEG files", "Krizhevsky, Nair, Hinton", None, (20_000, 32, 32, 3), 10_000),
    "isolet": Known("Spoken letters", "Cole, Fanty; CC BY 4.0", 300, (7_797, 617)),
    "phishing": Known(
        "Phishing URLs", "Hannousse, Yahiouche, doi:10.17632/c2gw7fy2j4.3; CC BY 4.0", None, (11_430, 88)
    ),
}


def folder() -> Path:
    return Path(os.environ.get("TWINLOOP_DATA") or user_cache_path("twinloop")).expanduser()


def _present() -> dict[str, Path]:
    folders = (path for path in folder().glob("[!.]*/") if len(files_of(path)) > 1 or any(path.glob("[!.]*/")))
    return {**{path.name: path for path in folders if path.is_dir()}, **_by_stem(folder())}


def _by_stem(parent: Path) -> dict[str, Path]:
    return {path.name.removesuffix(end): path for end in reversed(SUFFIXES) for path in parent.glob(f"[!.]*{end}")}


def files_of(path: Path) -> list[Path]:
    """A folder that holds files named train and test stands for those two."""
    inside = _by_stem(path) if path.is_dir() else {}
    return [inside["train"], inside["test"]] if {"train", "test"} <= set(inside) else [path]


def describe_named() -> dict[str, str]:
    present = _present()
    known = {
        name: f"{item.summary} ({'in the data folder' if name in present else 'not fetched yet'})"
        for name, item in KNOWN.items()
    }
    others = {name: "In the data folder" for name in sorted(present) if name not in KNOWN}
    return {**BUILT_IN, **known, **others}


def locate(name: str) -> Path:
    """The file of this name in the data folder, downloaded first if it is absent."""
    if name in (present := _present()):
        return present[name]
    if Path(name).name != name or name.endswith(SUFFIXES):
        raise InputError(f"data.name: {name!r} looks like a file. Write `data: {{path: {name}}}`.")
    if not re.fullmatch(r"[\w.()+-]+", name, re.ASCII):
        raise InputError(f"data.name: no set is named {name!r}. {suggest(name, [*BUILT_IN, *KNOWN, *present])}")
    known = KNOWN.get(name)
    target = folder() / f"{name}{'.npz' if known and len(known.shape) > 2 else '.csv.gz'}"
    layout = "x_train, y_train, x_test and y_test" if target.suffix == ".npz" else "the label in its last column"
    if known and known.openml is None and len(known.shape) > 2:
        target, layout = folder() / name, "train/ and test/ that hold a folder of images per class"
    fix = f"Put it at {target}, with {layout}, or set TWINLOOP_DATA to a folder that has it."
    if known and known.openml is None:
        raise InputError(f"{name} is not on OpenML ({known.credit}). {fix}")
    try:
        content = _download(name, known)
        target.parent.mkdir(parents=True, exist_ok=True)
        atomic.write(target, content)
    except (OSError, ValueError) as error:
        advice = "" if known else f" {suggest(name, [*BUILT_IN, *KNOWN, *present])}"
        raise InputError(f"{name} is not in the data folder, and fetching it failed ({error}). {fix}{advice}") from None
    return target


def _download(name: str, known: Known | None) -> bytes:
    from sklearn import datasets

    which: dict[str, Any] = {"data_id": known.openml} if known else {"name": name}
    with TemporaryDirectory() as scratch:
        found = datasets.fetch_openml(**which, data_home=scratch, as_frame=True, n_retries=1)
    if getattr(found.target, "ndim", 0) != 1:
        raise ValueError("OpenML names no single label for it")
    if known and found.data.shape != (expected := (known.shape[0], int(np.prod(known.shape[1:])))):
        raise ValueError(f"OpenML sent {found.data.shape}, not {expected}")
    if not (known and known.test_rows):
        return gzip.compress(found.data.join(found.target).to_csv(index=False).encode())
    x, y = found.data.to_numpy(np.uint8).reshape(known.shape), found.target.astype(int).to_numpy()
    cut, buffer = len(y) - known.test_rows, io.BytesIO()
    np.savez_compressed(buffer, x_train=x[:cut], y_train=y[:cut], x_test=x[cut:], y_test=y[cut:])
    return buffer.getvalue()
