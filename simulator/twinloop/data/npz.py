"""NumPy archives: `x` and `y`, or `x_train`, `y_train`, `x_test` and `y_test`."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.format import read_array
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from twinloop.data.dataset import NO_CLASSES, Dataset
from twinloop.data.limits import check_size
from twinloop.errors import InputError, brief

ARRAYS = (".npz", ".npy")

Part = tuple[NDArray[Any], NDArray[Any]]


def read_npz(paths: list[Path], needs_label: bool) -> Dataset:
    parts = [part for path in paths for part in _parts(path, needs_label)]
    name = paths[0].name
    if len(parts) > 2:
        raise InputError(f"{name} comes with its own test rows. Remove `data.test`.")
    if len({x.shape[1:] for x, _ in parts}) > 1:
        raise InputError(
            f"{name}: training rows have shape {parts[0][0].shape[1:]}, test rows {parts[1][0].shape[1:]}."
        )
    x, labels = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    values, y = np.unique(labels, return_inverse=True)
    classes = tuple(f"{value:.15g}" if isinstance(value, float) else str(value) for value in values.tolist())
    return Dataset(name, x, y, classes, test_rows=len(parts[1][1]) if len(parts) > 1 else 0)


def read_features(path: Path) -> NDArray[Any]:
    """Rows without labels: `x`, or the file's only array."""
    arrays = _arrays(path)
    if "x" not in arrays and len(arrays) != 1:
        raise InputError(f"{path.name} holds {brief(arrays)}. It needs x.")
    return _features(arrays.get("x", next(iter(arrays.values()))), path.name, "")


def _arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".npy":
                return {"x": read_array(file, allow_pickle=False)}
            with NpzFile(file, allow_pickle=False) as archive:
                items = archive.zip.infolist() if archive.zip else []
                check_size(sum(item.file_size for item in items), f"Unpacked, {path.name}")
                return {key.lower(): np.asarray(archive[key]) for key in archive.files}
    except InputError:
        raise
    except (BadZipFile, ValueError, EOFError, MemoryError, RuntimeError, zlib.error) as error:
        raise InputError(f"{path.name}: {error}. Save plain numeric or text arrays with numpy.savez.") from None


def _parts(path: Path, needs_label: bool) -> list[Part]:
    arrays = _arrays(path)
    for endings in (["_train", "_test"], [""]):
        if all(f"{letter}{ending}" in arrays for letter in "xy" for ending in endings):
            return [_checked(arrays[f"x{end}"], arrays[f"y{end}"], path.name, end) for end in endings]
    if not needs_label:
        xs = [arrays[key] for key in ("x_train", "x_test") if key in arrays] or [read_features(path)]
        return [(x := _features(array, path.name, ""), np.full(len(x), NO_CLASSES[0])) for array in xs]
    raise InputError(f"{path.name} holds {brief(arrays)}. It needs x and y, or x_train, y_train, x_test and y_test.")


def _features(x: NDArray[Any], name: str, ending: str) -> NDArray[Any]:
    if x.dtype.kind not in "biuf" or x.ndim < 2 or not x.size:
        raise InputError(f"{name}: x{ending} is {x.dtype} of shape {x.shape}. It must be numbers, (rows, features...).")
    if x.dtype.kind == "f" and (np.isinf(x) if x.ndim == 2 else ~np.isfinite(x)).any():
        raise InputError(f"{name}: x{ending} holds values that are not finite. Replace them.")
    return x


def _checked(x: NDArray[Any], y: NDArray[Any], name: str, ending: str) -> Part:
    x, y = _features(x, name, ending), y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if y.shape != x.shape[:1]:
        raise InputError(f"{name}: y{ending} has shape {y.shape}. It must hold one class for each of {len(x)} rows.")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise InputError(f"{name}: y{ending} lacks a class in row {np.argmin(np.isfinite(y))}. Remove or label it.")
    return x, y.astype(str) if y.dtype.kind == "S" else y
