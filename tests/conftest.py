import itertools
import os
import shlex

import numpy as np
import pytest
from hypothesis import settings
from typer.testing import CliRunner

import twinloop
from twinloop.cli import app
from twinloop.data.rows import Rows

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test works in an empty folder, with an empty data folder and no way to download."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TWINLOOP_DATA", str(tmp_path / "data-folder"))

    def offline(*args, **kwargs):
        raise OSError("no network in tests")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", offline)


@pytest.fixture
def simulate(tmp_path):
    """Run a `dml` scenario inline, without its report. Keyword arguments are its top-level keys."""
    folders = (tmp_path / f"out{number}" for number in itertools.count())

    def run(**keys):
        scenario = {"kind": "dml", "data": "digits", "training": {"epochs": 5, "batch_size": 8}, **keys}
        return twinloop.run(scenario, next(folders), backend="inline", report=False)

    return run


@pytest.fixture
def cli():
    def invoke(line):
        return CliRunner(env={**os.environ, "COLUMNS": "200"}).invoke(app, shlex.split(line), catch_exceptions=False)

    return invoke


@pytest.fixture(scope="session")
def random_rows():
    def make(count, features=6, classes=3, dtype=np.float32, seed=0):
        rng = np.random.default_rng(seed)
        is_bytes = dtype == np.uint8
        x = rng.integers(0, 256, (count, features)) if is_bytes else rng.normal(size=(count, features))
        y, names = rng.integers(0, classes, count), tuple("abcdefghij"[:classes])
        return Rows(x.astype(dtype), 1 / 255 if is_bytes else 1.0, np.arange(count), y, names, (features,))

    return make
