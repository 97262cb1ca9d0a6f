import re
from pathlib import Path

import numpy as np
import pytest

from twinloop import InputError
from twinloop.dml.config import Config
from twinloop.kinds import config_of
from twinloop.plan import make_plan
from twinloop.scenario import document
from twinloop.scenario.sweep import Sweep

HEAD = "kind: dml\ndata: digits\n"


def points(text, *assignments):
    Path("s.yaml").write_text(text)
    return Sweep(document.read("s.yaml"), [document.override(item) for item in assignments]).points(Config)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trainig: {}", "s.yaml, line 3: trainig: Unknown key. Did you mean 'training'?"),
        ("training:\n  epochs: 1\n  rouds: 2", "s.yaml, line 5: training.rouds: Unknown key. Did you mean 'rounds'?"),
        ("defense: {name: cross-learning, lops: 2}", "line 3: defense.lops: Unknown key. Did you mean 'loops'?"),
        ("defense: {name: none, loops: 2}", "defense.loops: Unknown key. It applies to cross-learning"),
        ("sweep:\n  attacker.cout: [1]", "line 4: attacker.cout: Unknown key. Did you mean 'count'?"),
        ("cases:\n  a: {}\n  b: {defense.lops: 1}", "line 5: defense.lops: Unknown key."),
        ("defense: {name: none, lops: 2}\nsweep: {defense: [cross-learning]}", "defense.lops: Unknown key."),
        ("model: logistc", "line 3: model: 'logistc': Unknown model. Did you mean 'logistic'?"),
        ("training: {epochs: 0}", "training.epochs: 0: Input should be greater than or equal to 1"),
        ("training: {learning_rate: .nan}", "finite number"),
        ("attacker: {count: true}", "attacker.count: True: Give a number"),
        ("training: 3", "training: 3: Give a mapping"),
        ("attacker: {count: 1, probability: 0.1}", "Give only one of count and probability"),
        ("sweep: {attacker.count: [0, 21]}", "attacker.count is 21, above workers.count, 20"),
        ("sweep: {attacker.count: 4}", "takes a list"),
        ("defense: {name: cross-learning, loops: 11}", "20 workers form at most 10 loops"),
        ("seed: 1\nseed: 2", "s.yaml, line 4: not valid YAML: found duplicate key"),
        ("a:\n" + "- " * 2000, "nested too deeply"),
        (
            "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)),
            "once aliases are expanded",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_place_and_the_fix(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        points(HEAD + text)


def test_a_key_that_does_not_apply_runs_once():
    found = points(HEAD + "sweep: {defense: [none, cross-learning], defense.loops: [1, 2]}")
    assert [tuple(point.columns.values()) for point in found] == [
        ("none", None),
        ("cross-learning", 1),
        ("cross-learning", 2),
    ]


def test_a_swept_name_keeps_the_parameters_that_apply():
    none, published = points(
        HEAD + "defense: {name: cross-learning, loops: 3}\nsweep: {defense: [none, cross-learning]}"
    )
    assert (none.config.defense.name, published.config.defense.loops) == ("none", 3)


def test_swept_mappings_are_told_apart():
    found = points(HEAD + "sweep: {model: [svm, {name: mlp, hidden: [8]}, {name: mlp, hidden: [8, 8]}]}")
    assert [point.columns["model"] for point in found] == ["svm", "mlp hidden=[8]", "mlp hidden=[8, 8]"]


def test_cases_cross_the_sweep():
    found = points(HEAD + "sweep: {attacker.count: [1, 2]}\ncases: {a: {}, b: {training.learning_rate: 5e-2}}")
    assert [(*p.columns.values(), p.config.training.learning_rate) for p in found] == [
        ("a", 1, 0.1),
        ("a", 2, 0.1),
        ("b", 1, 0.05),
        ("b", 2, 0.05),
    ]


def test_set_pins_replaces_and_adds_swept_keys():
    text = HEAD + "sweep: {attacker.count: [1, 2, 3]}"
    assert [point.config.attacker.count for point in points(text, "attacker.count=7")] == [7]
    assert [point.config.attacker.count for point in points(text, "sweep.attacker.count=[5, 6]")] == [5, 6]
    assert len(points(text, "sweep.training.epochs=[1, 2]")) == 6
    assert len(points(text, "sweep={}")) == 1


def test_set_displaces_what_it_excludes():
    text = (
        "kind: dml\ndata: {name: synthetic, rows: 99}\nattacker: {count: 2}\ndefense: {name: cross-learning, loops: 2}"
    )
    [point] = points(text, "attacker.probability=0.5", "defense=none", "data=digits")
    assert (point.config.attacker.count, point.config.defense.name, point.config.data.name) == (None, "none", "digits")
    [point] = points(HEAD, "data.path=mine.csv")
    assert (point.config.data.name, point.config.data.path.name) == (None, "mine.csv")


def test_a_file_saved_on_windows_reads_the_same():
    clean = points(HEAD + "seed: 4\n")[0].config
    for encoding in ("utf-8-sig", "utf-16"):
        Path("w.yaml").write_bytes((HEAD + "seed: 4\n").replace("\n", "\r\n").encode(encoding))
        assert Sweep(document.read("w.yaml")).points(Config)[0].config == clean


def test_paths_are_relative_to_the_file_and_ids_follow_content():
    def ids(folder, shift=0):
        Path(folder).mkdir()
        np.savez(f"{folder}/d.npz", x=np.arange(200).reshape(100, 2) + shift, y=np.arange(100) % 2)
        Path(folder, "s.yaml").write_text("kind: dml\ndata: {path: d.npz}\nrepeats: 2")
        return [run.id for run in make_plan(f"{folder}/s.yaml").runs]

    first = ids("a")
    assert len(set(first)) == 2
    assert ids("moved") == first
    assert set(ids("edited", shift=1)).isdisjoint(first)


def test_numpy_values_can_be_swept():
    plan = make_plan({"kind": "dml", "data": "digits", "sweep": {"attacker.count": np.arange(3)}})
    assert [run.config.attacker.count for run in plan.runs] == [0, 1, 2]


@pytest.mark.parametrize("name", document.bundled())
def test_bundled_scenarios_are_valid(name):
    sweep = Sweep(document.read(name))
    assert sweep.points(config_of(sweep.setting("kind").value))
