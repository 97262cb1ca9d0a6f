"""Processes that die or hang. One Ray instance serves every case."""

import json
import re
from pathlib import Path

import twinloop

USERS_CODE = """
import os, signal, time
import psutil
from twinloop import Defense, Verdict
from twinloop.dml import simulation
from twinloop.dml.defenses.cross_learning import CrossLearning
from twinloop.models.dense import Logistic

def once(fuse):
    try:
        os.remove(fuse)
    except FileNotFoundError:
        return False
    return True

def die():
    os.kill(os.getpid(), signal.SIGKILL)

class Fragile(Logistic):
    doomed: bool = False

    def train(self, *arguments):
        if psutil.Process().name().startswith("ray::Worker"):
            if once("kill-worker") or self.doomed:
                die()
            if once("hang-worker"):
                time.sleep(8)  # the hang
        return Logistic().train(*arguments)

class Suspicious(Defense):
    def decide(self, round_):
        # The state then passes through Ray after every round.
        simulation.STRETCH_SECONDS = 0
        if round_.number == 1 and once("kill-server"):
            die()
        try:
            return CrossLearning().decide(round_)
        except Exception:
            return Verdict({}, flagged=list(range(round_.count)))
"""
SCENARIO = """
kind: dml
data: {name: synthetic, rows: 600}
repeats: 3
training: {rounds: 3}
workers: {count: 6}
attacker: {count: 2}
model: mine.py:Fragile
defense: mine.py:Suspicious
clean_reference: false
"""
PROGRAM = """
import os
from pathlib import Path
from twinloop import lanes
from twinloop.backend import Resources, open_backend
from twinloop.plan import make_plan
from twinloop.runner import Runner
from twinloop.scenario.document import override

def square(number):
    if number == 2 and not os.path.exists("task-died"):
        Path("task-died").touch()
        os._exit(1)
    return number * number

with Runner(Resources(actors=1)) as runner:
    for fuse in ("kill-worker", "kill-server", "hang-worker"):
        Path(fuse).touch()
        lanes.PATIENCE = 0.7 if fuse == "hang-worker" else 1000
        runner.execute(make_plan("s.yaml"), f"{fuse}-out", report=False)
        assert not Path(fuse).exists()
    lanes.PATIENCE = 1000
    sweep = [override("sweep.model.doomed=[true, false]"), override("sweep.seed=[0]"), override("repeats=1")]
    runner.execute(make_plan("s.yaml", sweep), "doomed", report=False)
    with open_backend(Resources(actors=1, workers=1)) as backend:
        print(backend.map(square, [(1,), (2,), (3,)]))
        # Runs share their trainings through the pool, so it must be the same for all.
        assert backend.serve(lambda pool: setattr(pool, "mark", 7)) is None
        assert backend.serve(lambda pool: pool.mark) == 7
"""


def test_crashed_work_is_redone_and_a_hang_is_named(python, finish, assert_same):
    Path("mine.py").write_text(USERS_CODE)
    Path("s.yaml").write_text(SCENARIO)
    out, err = finish(python("-c", PROGRAM))

    undisturbed = twinloop.run("s.yaml", "undisturbed", backend="inline", report=False)
    for fuse in ("kill-worker", "kill-server", "hang-worker"):
        assert_same(f"{fuse}-out", "undisturbed")
    assert err.count("Its work is being done again") >= 3
    assert json.loads(out) == [1, 4, 9]

    line = 1 + next(number for number, text in enumerate(USERS_CODE.splitlines()) if "the hang" in text)
    assert re.search(r"Waiting: the run with seed=\d has not advanced for \d+ s: it waits for the server and", err)
    assert re.search(rf"worker actor 0 \(process \d+ on this machine\) .* at .*mine.py, line {line}, in train", err)

    doomed = twinloop.load("doomed")
    [(where, cause)] = doomed.failures()
    assert where == "model.doomed=True, seed=0"
    assert cause.startswith("Its process died each of the 4 times")
    assert doomed.runs.accuracy.tolist() == undisturbed.runs.accuracy[:1].tolist()
