import json
import re
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

import twinloop

SCENARIO = """
kind: dml
data: {name: synthetic, rows: 6000, features: 40, classes: 4}
training: {rounds: 2, epochs: 1}
workers: {count: 5}
attacker: {count: 2}
sweep: {model: [logistic, {name: mlp, hidden: [600]}], defense: [none, cross-learning]}
"""


@pytest.fixture(autouse=True)
def scenario(scratch):
    Path("s.yaml").write_text(SCENARIO)


def survivors():
    """Processes that inherited this test's environment."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"TWINLOOP_TEST={Path.cwd()}\0".encode() in (process / "environ").read_bytes() or (
                b"ray::" in (process / "cmdline").read_bytes() and (process / "cwd").resolve() == Path.cwd()
            ):
                found.append((process / "cmdline").read_bytes()[:80])
    return found


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize(
    "program",
    [
        pytest.param(["-m", "twinloop", "run", "s.yaml"], id="command"),
        pytest.param(["-c", "import ray, twinloop; twinloop.run('s.yaml', report=False)"], id="ray imported first"),
    ],
)
def test_a_default_run_is_quiet_stays_on_loopback_and_leaves_nothing(python, program):
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    _, err = python(*program, under=["strace", "-f", "-qq", "--seccomp-bpf", "-e", calls, "-o", "trace"])
    trace = Path("trace").read_text()
    endpoints = re.findall(r'(\w+)\(.*?sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace)
    assert {"bind", "connect"} <= {call for call, _, _ in endpoints}
    assert {address for _, _, address in endpoints} <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "53" not in {port for _, port, _ in endpoints}
    assert [line for line in err.splitlines() if not line.startswith(("Run ", "Matplotlib"))] == []
    assert not Path("home/.ray").exists()
    assert survivors() == []


def test_results_are_the_same_on_any_backend_and_actors(python):
    program = """
import ray, twinloop
from twinloop_ray.startup import connected
with connected(None):
    for actors in (1, 2, "per-worker"):
        twinloop.run("s.yaml", str(actors), actors=actors, report=False)
        assert ray.get(ray.put("still running")) == "still running"
"""
    python("-c", program)
    twinloop.run("s.yaml", "inline", backend="inline", report=False)
    for folder in ("1", "2", "per-worker"):
        assert Path(folder, "rounds.csv").read_bytes() == Path("inline/rounds.csv").read_bytes()
        runs, inline = (
            pd.read_csv(f"{name}/runs.csv", dtype=str).drop(columns="seconds") for name in (folder, "inline")
        )
        pd.testing.assert_frame_equal(runs, inline)


def test_the_server_and_the_workers_are_separate_actor_processes(python):
    program = """
import json, os, ray
from twinloop.backend import Resources, open_backend
from twinloop.dml.defenses.undefended import Undefended
from twinloop.kinds import Context
from twinloop.models.dense import Logistic
from twinloop.plan import make_plan

def mark(role):
    with open("marks", "a") as file:
        print(json.dumps([role, os.getpid(), ray.get_runtime_context().get_actor_id(), os.environ["HOME"]]), file=file)

class Model(Logistic):
    def train(self, *arguments):
        mark("worker")
        return Logistic().train(*arguments)

class Defense(Undefended):
    def decide(self, round_):
        mark("server")
        return Undefended().decide(round_)

run = make_plan("s.yaml").runs[0]
with open_backend(Resources(actors=2, workers=5)) as backend:
    config = run.config.model_copy(update={"model": Model(), "defense": Defense(), "clean_reference": False})
    config.run(Context(run.dataset, backend))
    assert backend.map(pow, [(2, 3), (3, 2)]) == [8, 9]
print(os.getpid())
"""
    driver = int(python("-c", program)[0])
    marks = {tuple(json.loads(line)) for line in Path("marks").read_text().splitlines()}
    roles, processes, actors, homes = zip(*marks, strict=True)
    assert sorted(roles) == ["server", "worker", "worker"]
    assert len({driver, *processes}) == 4
    assert len(set(actors) - {None}) == 3
    assert set(homes) == {str(Path("home").absolute())}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_command_leaves_no_process(python, how):
    command = python("-m", "twinloop", "run", "s.yaml", "--set", "repeats=500", "--out", "out", wait=False)
    assert eventually(lambda: any(Path("out").glob("runs/*.json")))
    assert len(survivors()) > 4
    command.send_signal(how)
    _, err = command.communicate(timeout=60)
    assert how == signal.SIGKILL or (command.returncode, "Traceback" in err) == (130, False)
    assert eventually(lambda: not survivors())
