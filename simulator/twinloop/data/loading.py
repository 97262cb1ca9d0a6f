"""The one way in for data: a name or a path becomes a Dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from twinloop.data import archives, manifolds, named
from twinloop.data.built_in import BUILT_IN, built_in
from twinloop.data.dataset import NO_CLASSES, Dataset, could_be_classes
from twinloop.data.limits import check_size
from twinloop.data.npz import ARRAYS, read_npz
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError

TABLE_KEYS = (
    *("label", "ignore", "categorical", "missing", "separator", "decimal", "header", "skip_rows", "sheet"),
    *("split_by", "time_format"),
)


def load_dataset(spec: DataSpec) -> Dataset:
    if spec.seed and not (spec.name == "synthetic" or spec.name in manifolds.SETS):
        raise InputError("data.seed applies to generated sets only. The split follows the scenario's `seed`.")
    if spec.name in BUILT_IN:
        _refuse(spec, (*TABLE_KEYS, "test", "image_size"), f"the built-in set {spec.name}")
        dataset = built_in(spec)
    else:
        dataset = _from_files(spec)
    if spec.label is False:
        dataset = replace(dataset, y=np.zeros_like(dataset.y), classes=NO_CLASSES)
    if spec.needs_label:
        _check_labels(dataset)
    return replace(dataset, split=spec.split)


def _from_files(spec: DataSpec) -> Dataset:
    paths = [*named.files_of(spec.path or named.locate(str(spec.name))), *([spec.test] if spec.test else [])]
    if len(paths) > 2:
        raise InputError(f"{paths[0].parent.name} comes with its own test rows. Remove `data.test`.")
    with reading(paths):
        dataset = _read(paths, spec)
    credit = named.KNOWN[spec.name].credit if spec.name in named.KNOWN else ""
    return replace(dataset, name=spec.name or dataset.name, credit=credit)


@contextmanager
def reading(paths: list[Path]) -> Iterator[None]:
    """Refuses a file that is too large, and turns a failure to read into an InputError."""
    try:
        for path in paths:
            check_size(path.stat().st_size, path.name)
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or paths[0]}: {error.strerror or error}.") from None


def _read(paths: list[Path], spec: DataSpec) -> Dataset:
    kinds = [_kind(path) for path in paths]
    if kinds[0] != kinds[-1]:
        raise InputError(f"data.test: {paths[-1].name} must hold {kinds[0]}, as {paths[0].name} does.")
    if kinds[0] == "images":
        from twinloop.data.images import read_images

        dataset = read_images(paths, spec)
        _refuse(spec, TABLE_KEYS, "images")
        if spec.split == "time":
            raise InputError("data.split: a folder of images has no order in time. Give later images in `data.test`.")
        return dataset
    _refuse(spec, ("image_size",), paths[0].name)
    if kinds[0] == "arrays":
        _refuse(spec, TABLE_KEYS, paths[0].name)
        return read_npz(paths, spec.needs_label)
    from twinloop.data.table import read_table

    return read_table(paths, spec)


def _kind(path: Path) -> str:
    return "images" if archives.is_collection(path) else "arrays" if path.suffix.lower() in ARRAYS else "a table"


def _refuse(spec: DataSpec, keys: tuple[str, ...], source: str) -> None:
    for key in keys:
        if getattr(spec, key) not in (None, ()) and (key, getattr(spec, key)) != ("label", False):
            raise InputError(f"data.{key} does not apply to {source}. Remove it.")


def _check_labels(dataset: Dataset) -> None:
    trained = np.unique(dataset.y[: len(dataset.y) - dataset.test_rows])
    where = f"{dataset.name}: the label {dataset.label!r}"
    fix = " Name the column to predict in `data.label`." if dataset.table is not None else ""
    if dataset.classes == NO_CLASSES:
        raise InputError(f"{dataset.name} has no labels, and this kind needs them.")
    if len(trained) < 2:
        raise InputError(f"{where} has one class only, {dataset.classes[trained[0]]!r}.{fix}")
    if not could_be_classes(len(dataset.classes), len(dataset.y)):
        raise InputError(
            f"{where} has {len(dataset.classes):,} values in {len(dataset.y):,} rows, so it is no class label.{fix}"
        )
    if unseen := [name for position, name in enumerate(dataset.classes) if position not in trained]:
        raise InputError(
            f"{where} is {unseen[0]!r} in test rows but in no training row. Spell the classes the same in both."
        )
