import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

import twinloop
from twinloop.dml.config import Config

SMALL = "kind: dml\ndata: digits\nrepeats: 2\nworkers: {count: 6}\nsweep: {attacker.count: [0, 2]}\n"
RUN = "run s.yaml --backend inline --out out"


@pytest.fixture(autouse=True)
def scenario(scratch):
    Path("s.yaml").write_text(SMALL)


def quick(**options):
    return twinloop.run("s.yaml", "out", backend="inline", report=False, **options)


def test_run_writes_every_output_and_report_draws_it_again(cli):
    result = cli(RUN)
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1] == "Report: out/report.html"
    runs = pd.read_csv("out/runs.csv")
    assert runs[["attacker.count", "seed"]].to_numpy().tolist() == [[0, 0], [0, 1], [2, 0], [2, 1]]
    assert {"accuracy", "flagged", "false_alarms", "poisoned_accepted", "wasted_rows", "seconds"} <= set(runs)
    assert f"{runs.accuracy[:2].mean():.3f} $\\pm$ {runs.accuracy[:2].std():.3f}" in Path("out/table.tex").read_text()
    assert json.loads(Path("out/resolved.json").read_text())["first_point"]["training"]["batch_size"] == 32
    before = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    assert {Path("out/figures/accuracy.pdf"), Path("out/figures/loops.png"), Path("out/rounds.csv")} <= set(before)
    shutil.rmtree("out/figures")
    assert cli("report out").exit_code == 0
    assert {path: path.read_bytes() for path in before} == before


def test_resume_skips_whole_records_only():
    first = quick().runs
    assert quick().resumed == 4
    record = Path("out/runs", f"{first.run[1]}.json")
    record.write_bytes(record.read_bytes()[:100])
    again = quick()
    assert again.resumed == 3
    pd.testing.assert_frame_equal(again.runs.drop(columns="seconds"), first.drop(columns="seconds"))
    assert quick(overrides={"repeats": 3}).resumed == 4
    assert quick(overrides={"training.epochs": 1}).resumed == 0


def test_changed_code_is_never_resumed(monkeypatch):
    quick()
    monkeypatch.setattr("twinloop.plan.code_digest", lambda: "edited")
    assert quick().resumed == 0


def test_an_older_sweep_is_kept_and_not_mixed_in():
    first = quick().runs
    assert list(quick(overrides={"sweep.attacker.count": [1]}).runs["attacker.count"]) == [1, 1]
    pd.testing.assert_frame_equal(twinloop.load("out/earlier/1.json").runs, first)


def test_one_failure_spares_the_rest_and_is_tried_again(cli, monkeypatch):
    real = Config.run
    with monkeypatch.context() as patch:
        patch.setattr(Config, "run", lambda self, context: real(self, context) if self.attacker.count else 1 / 0)
        result = cli(RUN)
    assert result.exit_code == 1
    assert "attacker.count=0, seed=1: ZeroDivisionError" in result.stderr
    assert "ZeroDivisionError" in Path("out/report.html").read_text()
    again = quick()
    assert (again.resumed, len(again.runs)) == (2, 4)


def test_divergence_fails_the_run():
    with pytest.raises(twinloop.RunError, match="diverged"):
        quick(overrides={"defense": "none", "model": "mlp", "training.learning_rate": 1e30})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{RUN} --set sweep.workers.count=[6,5000]", "cannot fill 5000 sub-datasets"),
        (f"{RUN} --set seed", "KEY=VALUE"),
        (f"{RUN} --set kind=dlm", "Did you mean 'dml'?"),
        (f"{RUN} --actors 0", "--actors takes a whole number"),
        (f"{RUN} --set data=mnist", "mnist.npz, with x_train"),
        ("check basic-dlm", "Did you mean 'basic-dml'?"),
        ("report nowhere", "holds no results"),
        ("new basic-dml s.yaml", "s.yaml exists"),
    ],
)
def test_bad_input_exits_with_2_before_anything_is_written(cli, line, message):
    result = cli(line)
    assert (result.exit_code, Path("out").exists(), Path("s.yaml").read_text()) == (2, False, SMALL)
    assert message in result.stderr


def test_the_users_own_files_are_not_overwritten(cli):
    Path("out").mkdir()
    Path("out/runs.csv").write_text("mine")
    assert cli(RUN).exit_code == 2
    assert Path("out/runs.csv").read_text() == "mine"


def test_a_second_command_on_one_folder_is_refused():
    Path("out").mkdir()
    with FileLock("out/.lock"), pytest.raises(twinloop.InputError, match="Another command"):
        quick()


def test_merged_folders_stay_apart_by_what_differs(cli):
    for folder, epochs in (("a", 1), ("b", 2)):
        twinloop.run("s.yaml", folder, overrides={"training.epochs": epochs}, backend="inline", report=False)
    assert cli("report a b a --out both").exit_code == 0
    assert twinloop.load("both").runs["training.epochs"].tolist() == [1] * 4 + [2] * 4


def test_users_text_stays_text(cli):
    name = "=<b>$\\x$ [red]_&"
    Path("s.yaml").write_text(SMALL + f"cases: {{'{name}': {{}}, other: {{defense: none}}}}")
    assert name in cli(RUN).stdout
    assert pd.read_csv("out/runs.csv").case[0] == f"'{name}"
    assert twinloop.load("out").runs.case[0] == name
    assert "<b>" not in Path("out/report.html").read_text()
    assert r"\$\textbackslash{}x\$ {[}red]\_\&" in Path("out/table.tex").read_text()


def test_new_keeps_comments_and_check_and_list_read_it(cli):
    assert cli("new basic-dml").exit_code == 0
    assert "# seeds per point" in Path("basic-dml.yaml").read_text()
    plan = cli("check basic-dml.yaml --actors per-worker").stdout
    assert "110 of kind dml" in plan
    assert "20 worker actors" in plan
    assert {"basic-dml", "digits", "mlp", "label-flip", "cross-learning", "mean"} <= set(cli("list").stdout.split())


def test_check_loads_nothing_heavy():
    program = (
        "import sys; from twinloop.cli import app; app(['check', 'basic-dml'], standalone_mode=False);"
        "print({'torch', 'xgboost', 'ray', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1] == "set()"
