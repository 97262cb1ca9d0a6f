"""Folders that released versions wrote. They are never written again: every later version must open them, whole."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import twinloop

FOLDERS = sorted(Path(__file__).parent.glob("stored/*/*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_stored_results_open_and_are_drawn(folder, cli, monkeypatch):
    monkeypatch.setattr("twinloop.results.page.DPI", 20)
    shutil.copytree(folder, "old")
    assert cli("report old").exit_code == 0
    for table in folder.glob("*.csv"):
        expected = pd.read_csv(table)
        pd.testing.assert_frame_equal(pd.read_csv(Path("old", table.name))[expected.columns], expected)
    records = twinloop.load("old").records
    for path in folder.glob("runs/*.json"):
        stored = json.loads(path.read_text())
        assert (records[path.stem].tables, records[path.stem].details) == (stored["tables"], stored["details"])
    assert "<img" in Path("old/report.html").read_text()


def test_a_stored_model_still_predicts():
    (path, *_) = sorted(Path(__file__).parent.glob("stored/format-1/dml/runs/*/model.npz"))
    assert set(twinloop.load_model(path).predict([[3.0] * 6, [-3.0] * 6])) == {0, 1}
