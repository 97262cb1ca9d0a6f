"""The one way in for data: a name or a path becomes a Dataset."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from twinloop.data import named
from twinloop.data.dataset import Dataset
from twinloop.data.npz import read_npz
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError

TABLE_KEYS = ("label", "ignore", "categorical", "missing", "separator", "decimal", "header", "skip_rows")


def load_dataset(spec: DataSpec) -> Dataset:
    if spec.name in named.BUILT_IN:
        _refuse(spec, (*TABLE_KEYS, "test"), f"the built-in set {spec.name}")
        return named.built_in(spec)
    paths = [spec.path or named.locate(str(spec.name)), *([spec.test] if spec.test else [])]
    try:
        dataset = _read(paths, spec)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or paths[0]}: {error.strerror or error}.") from None
    _check_labels(dataset)
    known = named.KNOWN.get(spec.name or "")
    return replace(dataset, name=spec.name or dataset.name, credit=known.credit if known else "")


def _read(paths: list[Path], spec: DataSpec) -> Dataset:
    if paths[0].suffix.lower() == ".npz":
        _refuse(spec, TABLE_KEYS, paths[0].name)
        return read_npz(paths)
    from twinloop.data.table import read_table

    return read_table(paths, spec)


def _refuse(spec: DataSpec, keys: tuple[str, ...], source: str) -> None:
    for key in keys:
        if getattr(spec, key) not in (None, ()):
            raise InputError(f"data.{key} does not apply to {source}. Remove it.")


def _check_labels(dataset: Dataset) -> None:
    trained = np.unique(dataset.y[: len(dataset.y) - dataset.test_rows])
    where = f"{dataset.name}: the label {dataset.label!r}"
    if len(trained) < 2:
        raise InputError(f"{where} has one class only. Name the column to predict in `data.label`.")
    if len(dataset.classes) > max(len(dataset.y) // 3, 10):
        raise InputError(
            f"{where} has {len(dataset.classes):,} values in {len(dataset.y):,} rows, so it is no class label. "
            "Name the column to predict in `data.label`."
        )
    if unseen := [name for position, name in enumerate(dataset.classes) if position not in trained]:
        raise InputError(
            f"{where} is {unseen[0]!r} in test rows but in no training row. Spell the classes the same in both."
        )
