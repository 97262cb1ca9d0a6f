"""The Ray instance that a command starts for itself."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import twinloop

SCENARIO = """
kind: dml
data: {name: synthetic, rows: 6000, features: 40, classes: 4}
training: {rounds: 2, epochs: 1}
workers: {count: 3}
attacker: {count: 1}
sweep: {model: [logistic, {name: mlp, hidden: [600]}], defense: [none, cross-learning]}
"""
LONG = """
kind: dml
data: {name: synthetic, rows: 600}
training: {rounds: 200, epochs: 1}
workers: {count: 4}
attacker: {count: 1}
defense: traced
aggregator: mine.py:Counted
clean_reference: false
"""
COUNTED = """
import os, time
from twinloop import Aggregator

class Counted(Aggregator):
    def aggregate(self, updates, view):
        time.sleep(0.1 * os.path.exists("slow"))
        with open("rounds-played", "a") as file:
            file.write(".")
        return updates.mean(axis=0)
"""


@pytest.fixture(autouse=True)
def scenario(scratch):
    Path("s.yaml").write_text(SCENARIO)


def running(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process.name())
    return found


def test_a_run_is_quiet_private_and_the_same_on_any_actors(python, traced, finish, assert_same):
    """Ray is imported first, under a setting that would leave it open to all."""
    program = """
import os, subprocess, sys, ray, twinloop
from twinloop.backend import Resources
from twinloop.plan import make_plan
from twinloop.runner import Runner

with Runner(Resources(actors=2)) as runner:
    runner.execute(make_plan("s.yaml"), "2", report=False)
    job = ray.get_runtime_context().get_job_id()
    for actors in (1, "per-worker"):
        twinloop.run("s.yaml", str(actors), actors=actors, report=False)
    runner.execute(make_plan({"kind": "dml", "data": "synthetic", "workers": {"count": 8}}), "other", report=False)
    assert ray.get_runtime_context().get_job_id() == job
    knock = f"import ray; ray._raylet.GcsClient({ray.get_runtime_context().gcs_address!r})"
    stranger = {**os.environ, "RAY_AUTH_MODE": "disabled", "RAY_AUTH_TOKEN": ""}
    print(subprocess.run([sys.executable, "-c", knock], env=stranger, capture_output=True, text=True).stderr)
assert (os.environ["RAY_AUTH_MODE"], os.environ.get("RAY_AUTH_TOKEN")) == ("disabled", None)
"""
    trace = traced("trace")
    out, err = finish(python("-c", program, under=trace.command, RAY_AUTH_MODE="disabled"))
    assert "AuthenticationError" in out
    assert trace.hosts() <= {"127.0.0.1", "::1"}
    assert [line for line in err.splitlines() if not line.startswith(("Run ", "Waiting", "  "))] == []
    assert not Path("home/.ray").exists()
    twinloop.run("s.yaml", "inline", backend="inline", report=False)
    for folder in ("1", "2", "per-worker"):
        assert_same(folder, "inline")
    assert len(twinloop.load("other").runs) == 1


def test_a_stopped_command_leaves_nothing_and_resumes_from_its_checkpoint(python, finish, eventually, assert_same):
    Path("long.yaml").write_text(LONG)
    Path("mine.py").write_text(COUNTED)
    Path("slow").touch()
    program = (
        # A shell's background job, as the test run may be, inherits an ignored SIGINT.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from twinloop import cli; from twinloop.results import checkpoint; checkpoint.LEAST_SECONDS = 0; cli.app()"
    )
    stored = {b""}

    def has_new_checkpoint():
        return {path.read_bytes() for path in Path("out").glob("runs/*.checkpoint")} - stored

    for how in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        command = python("-c", program, "run", "long.yaml", "--out", "out")
        assert eventually(lambda command=command: has_new_checkpoint() or command.poll() is not None)
        family = psutil.Process(command.pid).children(recursive=True)
        raylet = next(process for process in family if process.name() == "raylet")
        folder = next(Path(word.partition("=")[2]) for word in raylet.cmdline() if word.startswith("--temp_dir="))
        command.send_signal(how)
        _, err = finish(command, -how if how == signal.SIGKILL else 130)
        assert "Traceback" not in err
        assert eventually(lambda family=family: not running(family), 10), running(family)
        assert not folder.exists()
        stored |= has_new_checkpoint()

    for name in ("slow", "rounds-played"):
        Path(name).unlink()
    twinloop.run("long.yaml", "out", backend="inline", report=False)
    assert 0 < len(Path("rounds-played").read_text()) <= 197
    assert not any(Path("out").glob("runs/*.checkpoint"))
    twinloop.run("long.yaml", "undisturbed", backend="inline", report=False)
    assert_same("out", "undisturbed")


def test_one_core_little_shared_memory_and_odd_paths(python, finish):
    """The run also shows that the server and the worker are actors, in processes of their own."""
    (odd := Path("it's a földer, $HOME & [all] " + "x" * 90).absolute()).mkdir()
    (odd / "my code.py").write_text("""
import json, os, ray
from twinloop import Aggregator
from twinloop.models.dense import Logistic

def mark(role):
    with open("marks", "a") as file:
        actor = ray.get_runtime_context().get_actor_id()
        print(json.dumps([role, os.getpid(), actor, ray.cluster_resources()["CPU"], os.environ["HOME"]]), file=file)

class Model(Logistic):
    def train(self, *arguments):
        mark("worker")
        return Logistic().train(*arguments)

class Mean(Aggregator):
    def aggregate(self, updates, view):
        mark("server")
        return updates.mean(axis=0)
""")
    scenario = {
        "kind": "dml",
        "data": {"name": "synthetic", "rows": 40_000, "features": 100},
        "defense": "none",
        "model": "my code.py:Model",
        "aggregator": "my code.py:Mean",
        "clean_reference": False,
    }
    command = python(
        "-c",
        f"import twinloop; twinloop.run({scenario}, report=False)",
        under=["taskset", "-c", str(min(os.sched_getaffinity(0)))],
        setup="mount -t tmpfs -o size=8m none /dev/shm",
        cwd=odd,
        TMPDIR=str(odd),
    )
    finish(command)
    marks = {tuple(json.loads(line)) for line in (odd / "marks").read_text().splitlines()}
    roles, processes, actors, cores, homes = zip(*marks, strict=True)
    assert sorted(roles) == ["server", "worker"]
    assert len({command.pid, *processes}) == 3
    assert len(set(actors) - {None}) == 2
    assert (set(cores), set(homes)) == ({1}, {str(Path("home").absolute())})
