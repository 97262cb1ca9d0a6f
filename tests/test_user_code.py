import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import twinloop
from twinloop.aggregators import Aggregator
from twinloop.plan import make_plan

AGGREGATOR = """
from twinloop.aggregators import Aggregator
import shrinking

class Shrunk(Aggregator):
    factor: float = 1.0

    def aggregate(self, updates, view):
        return shrinking.shrink(updates.mean(axis=0), self.factor)

def unused():
    return 1
"""
SCENARIO = {"kind": "dml", "data": "digits", "defense": "none", "aggregator": "mine.py:Shrunk"}


@pytest.fixture(autouse=True)
def files(scratch):
    Path("mine.py").write_text(AGGREGATOR)
    Path("shrinking.py").write_text("def shrink(vector, factor):\n    return vector * factor\n")


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def run_id(**keys):
    return make_plan({**SCENARIO, **keys}).runs[0].id


def test_a_users_parameters_can_be_swept_beside_a_built_in_rule(simulate):
    sweep = {"aggregator": ["mean", "mine.py:Shrunk"], "aggregator.factor": [1, -1]}
    runs = simulate(defense="none", sweep=sweep).runs
    assert list(runs.aggregator) == ["mean", "mine.py:Shrunk", "mine.py:Shrunk"]
    assert list(runs.accuracy > 0.7) == [True, True, False]


def test_the_id_follows_the_code_that_the_run_uses():
    first = run_id()
    edit("mine.py", "return 1", "return 2")
    edit("mine.py", "class Shrunk", "# A comment moves the class down.\nclass Shrunk")
    assert run_id() == first
    edit("shrinking.py", "*", "/")
    assert run_id() != first


def test_the_id_follows_the_code_in_an_annotation():
    field = "Annotated[float, AfterValidator(lambda value: value * SCALE)]"
    edit("mine.py", "factor: float", f"factor: {field}")
    edit("mine.py", "class S", "from typing import Annotated\nfrom pydantic import AfterValidator\nSCALE = 1\nclass S")
    first = run_id()
    edit("mine.py", "SCALE = 1", "SCALE = 2")
    assert run_id() != first


def test_annotations_may_name_what_only_a_type_checker_imports(simulate):
    edit("mine.py", "updates, view)", "updates: NDArray, view: View) -> NDArray")
    Path("shrinking.py").write_text(
        "from dataclasses import dataclass\n@dataclass\nclass Box:\n    vector: NDArray\n"
        "def shrink(vector: NDArray, factor: float):\n    return Box(vector).vector * factor\n"
    )
    assert simulate(**SCENARIO).runs.accuracy[0] > 0.7


def test_the_id_is_the_same_in_another_process_and_the_code_travels_without_its_files():
    program = f"from twinloop.plan import make_plan; print(make_plan({SCENARIO}).runs[0].id)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == run_id()
    sent = pickle.dumps(make_plan(SCENARIO).runs[0].config.aggregator)
    Path("mine.py").unlink()
    Path("shrinking.py").unlink()
    program = "import sys, pickle, numpy; print(pickle.load(sys.stdin.buffer).aggregate(numpy.eye(2), None))"
    assert subprocess.check_output([sys.executable, "-c", program], input=sent).strip() == b"[0.5 0.5]"


def test_objects_can_be_passed_and_what_they_close_over_counts(simulate):
    def make(sign):
        class Signed(Aggregator):
            factor: float = 1.0

            def aggregate(self, updates, view):
                return updates.mean(axis=0) * self.factor * sign

        return Signed

    assert run_id(aggregator=make(1)) == run_id(aggregator=make(1)) != run_id(aggregator=make(-1))
    runs = simulate(defense="none", aggregator=make(-1)(), sweep={"aggregator.factor": [-1, 1]}).runs
    assert list(runs.accuracy > 0.7) == [True, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import shrinking", "1 / 0", r'mine.py", line 3(.|\n)*ZeroDivisionError'),
        ("class Shrunk", "class Shrunken", "Did you mean 'Shrunken'"),
        ("(Aggregator)", "", "subclass of twinloop.Aggregator"),
        ("def aggregate", "def combine", "a method named aggregate"),
        ("return shrinking", "import shrinking; return shrinking", "Move the import to the top"),
    ],
)
def test_faults_in_the_file_are_named(old, new, message):
    edit("mine.py", old, new)
    with pytest.raises(twinloop.InputError, match=message):
        run_id()


def test_an_error_at_run_time_shows_the_users_traceback(simulate):
    edit("shrinking.py", "vector * factor", "vector.nothing")
    with pytest.raises(twinloop.RunError, match=r'shrinking.py", line 2, in shrink'):
        simulate(**SCENARIO)


def test_an_object_keeps_its_id_once_it_has_been_used():
    class Plain(Aggregator):
        factor: float = 1.0

        def aggregate(self, updates, view):
            return updates[0]

    assert run_id(aggregator=Plain) == run_id(aggregator=Plain)


def test_a_path_in_an_override_is_relative_to_the_working_folder(cli):
    Path("rows.csv").write_text("a,b,y\n" + "".join(f"{n % 7},{n % 5},{'pq'[n % 2]}\n" for n in range(99)))
    result = cli("check basic-dml --set data.path=rows.csv --set aggregator=mine.py:Shrunk")
    assert (result.exit_code, "rows.csv: 99 rows" in result.output) == (0, True)


@pytest.mark.parametrize(
    "source",
    [
        "import pydantic\nclass B(pydantic.BaseModel):\n    s: float = 1.0\ndef shrink(v, f):\n    return v * B().s",
        "def shrink(v, f):\n    return v * shrink.s\nshrink.s = 1.0",
        "import functools\n@functools.cache\ndef s():\n    return 1.0\ndef shrink(v, f):\n    return v * s()",
        "import functools\nclass B:\n    @functools.cached_property\n    def s(self):\n        return 1.0\n"
        "def shrink(v, f):\n    return v * B().s",
    ],
)
def test_values_count_wherever_they_are_kept(simulate, source):
    Path("shrinking.py").write_text(source)
    first = simulate(**SCENARIO).runs
    assert run_id() == run_id()
    edit("shrinking.py", "1.0", "-1.0")
    second = simulate(**SCENARIO).runs
    assert (first.run[0] != second.run[0], first.accuracy[0] > 0.7 > second.accuracy[0]) == (True, True)


def test_swept_objects_with_one_name_are_not_averaged(simulate):
    class Scaled(Aggregator):
        factor: float

        def aggregate(self, updates, view):
            return updates.mean(axis=0) * self.factor

    results = simulate(defense="none", sweep={"aggregator": [Scaled(factor=1), Scaled(factor=-1)]})
    assert list(results.summary(["accuracy"]).aggregator) == ["Scaled #1", "Scaled #2"]


def test_an_attack_cannot_poison_in_place_and_pass_for_honest(simulate):
    class Sly(twinloop.Attack):
        def poison_data(self, rows, rng):
            rows.y[:] = 0
            return rows

    with pytest.raises(twinloop.RunError, match="read-only"):
        simulate(attacker={"count": 2, "attack": Sly})
