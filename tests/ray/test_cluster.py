"""A head, two nodes and a runner, each with a network, processes and host name of its own, and no way out."""

import os
import secrets
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import twinloop

HEAD = "10.77.0.1:6379"
SCENARIO = """
kind: dml
data: {path: rows.csv, label: label}
repeats: 8
training: {rounds: 3, epochs: 1}
workers: {count: 6}
defense: traced
aggregator: mine.py:Slow
sweep: {attacker.count: [0, 2]}
"""
USERS_CODE = """
import os, time
from twinloop import Aggregator
import halving

class Slow(Aggregator):
    def aggregate(self, updates, view):
        time.sleep(0 if "PYTEST_CURRENT_TEST" in os.environ else 0.3)
        return halving.halve(updates.mean(axis=0))
"""
REFUSALS = """
import os, socket, time, twinloop
from twinloop.backend import Resources, open_backend
from twinloop.host import environment
from twinloop_ray import members

def refusal(address, **variables):
    try:
        with environment(variables), open_backend(Resources(address=address)):
            print("accepted")
    except twinloop.InputError as error:
        print(error)

refusal("HEAD", RAY_AUTH_TOKEN="", RAY_AUTH_MODE="disabled")
refusal("HEAD", RAY_AUTH_TOKEN="another")
refusal("10.77.0.1:1")
with open_backend(Resources(address="HEAD")) as backend:
    print(sorted(set(backend.map(lambda: time.sleep(1) or socket.gethostname(), [()] * 4))))
    ours = members.software()
    ours["numpy"] = "0.1"
    try:
        with open_backend(Resources()):
            print("accepted")
    except twinloop.InputError as error:
        print(error)
""".replace("HEAD", HEAD)


@pytest.fixture
def machine(launch, tmp_path):
    """Start a command on a new machine. All are joined by a bridge, and only runners see the runner's folder."""
    as_root = os.geteuid() == 0
    bridge = "ip link add hub type bridge && ip link set hub up && echo && exec sleep 900"
    hub = launch(["unshare", "--net", *([] if as_root else ["--map-root-user"]), "sh", "-c", bridge])
    assert hub.stdout.readline(), hub.stderr.read()
    token = secrets.token_hex(32)

    def start(name, number, *command, **variables):
        setup = [
            f"hostname {name}",
            f"ip link add eth0 type veth peer name port{number} netns {hub.pid}",
            f"nsenter -t {hub.pid} --net ip link set port{number} master hub up",
            f"ip address add 10.77.0.{number}/24 dev eth0",
            "ip link set eth0 up",
            "ip link set lo up",
            "mount -t tmpfs none /dev/shm",
            f"cd '{tmp_path}/runner'" if name == "runner" else f"mount -t tmpfs none '{tmp_path}/runner'",
            'exec unshare --pid --fork --kill-child --mount-proc env -u PYTEST_CURRENT_TEST "$@"',
        ]
        enter = [] if as_root else ["nsenter", "-t", str(hub.pid), "--user", "--preserve-credentials"]
        isolate = ["unshare", "--net", "--uts", "--mount", "sh", "-c", " && ".join(setup), "sh"]
        return launch([*enter, *isolate, *command], RAY_AUTH_TOKEN=token, TMPDIR="/dev/shm", **variables)

    return start


def test_a_sweep_survives_the_death_of_a_node(machine, traced, finish, eventually, assert_same):
    Path("runner").mkdir()
    for name, text in {"s.yaml": SCENARIO, "mine.py": USERS_CODE, "halving.py": "halve = lambda x: x / 2"}.items():
        Path("runner", name).write_text(text)
    x = np.random.default_rng(0).normal(size=(600, 5))
    pd.DataFrame(x, columns=list("abcde")).assign(label=x[:, 0] > x[:, 1]).to_csv("runner/rows.csv", index=False)

    command = [sys.executable, "-m", "twinloop"]
    traces = [traced(f"{name}.trace") for name in ("head", "second", "runner")]
    # By default the head takes a minute to give up on a silent node.
    impatient = {"RAY_health_check_period_ms": "200", "RAY_health_check_timeout_ms": "1500"}
    head = machine("head", 1, *traces[0].command, *command, "node", "--head", "--cores", "0", **impatient)
    join = [*command, "node", "--address", HEAD, "--cores", "1", "--wait", "200"]
    first, second = machine("first", 2, *join), machine("second", 3, *traces[1].command, *join)
    assert head.stdout.readline().endswith(f"--address {HEAD}\n"), head.stderr.read()
    for node in (first, second):
        assert node.stdout.readline().startswith("Joined"), node.stderr.read()

    lines = finish(machine("runner", 4, sys.executable, "-c", REFUSALS))[0].splitlines()
    assert ["refused this machine's token" in line for line in lines[:2]] == [True, True]
    assert lines[2].startswith("Cannot reach a Ray head at 10.77.0.1:1: Connection refused")
    assert lines[3] == "['first', 'second']"
    assert f"mismatch with node first (10.77.0.2): numpy is {np.__version__} there and 0.1 here" in lines[4]

    runner = machine("runner", 5, *traces[2].command, *command, "run", "s.yaml", "--address", HEAD, "--out", "out")
    assert eventually(lambda: any(Path("runner/out").glob("runs/*.json")) or runner.poll() is not None)
    first.kill()
    assert "died. Its work is being done again." in finish(runner)[1]

    twinloop.run("runner/s.yaml", "alone", backend="inline", report=False)
    assert_same("runner/out", "alone")
    nodes = twinloop.load("runner/out").nodes.set_index("node")
    assert list(nodes.index) == ["first (10.77.0.2)", "second (10.77.0.3)"]
    assert (nodes[["server_calls", "worker_calls"]] > 0).all(axis=None)
    assert nodes.runs.iloc[0] < 16 <= nodes.runs.sum()
    assert "<td>second (10.77.0.3)</td>" in Path("runner/out/report.html").read_text()

    for node in (second, head):
        psutil.Process(node.pid).children()[0].children()[0].send_signal(signal.SIGTERM)
        finish(node)
    cluster = {f"10.77.0.{number}" for number in (1, 2, 3, 4, 5)}
    for trace in traces:
        assert trace.hosts() <= {*cluster, "127.0.0.1", "::1", "0.0.0.0", "::"}
