import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

AS_ROOT = [] if os.geteuid() == 0 else ["--map-root-user"]


@pytest.fixture
def launch(tmp_path):
    """Start a command with none of Ray's settings in its environment: the product must make them by itself."""
    can_isolate = shutil.which("unshare") and shutil.which("strace")
    if not can_isolate or subprocess.run(["unshare", "--net", *AS_ROOT, "ip", "link"], capture_output=True).returncode:
        assert not os.environ.get("CI"), "CI must be able to make network namespaces."
        pytest.skip("needs network namespaces, iproute2 and strace")
    (home := tmp_path / "home").mkdir()
    started = []

    def start(command, cwd=None, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        environment |= {"HOME": str(home), **variables}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, env=environment, cwd=cwd, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def python(launch):
    """Start Python in a network namespace that has loopback alone, so that a fault could reach nothing."""

    def start(*arguments, under=(), setup="true", **options):
        isolate = ["unshare", "--net", "--mount", *AS_ROOT, "sh", "-c", f'ip link set lo up && {setup} && exec "$@"']
        return launch([*isolate, "sh", *under, sys.executable, *arguments], **options)

    return start


@pytest.fixture
def finish():
    def wait(process, status=0):
        out, err = process.communicate(timeout=400)
        assert process.returncode == status, err
        return out, err

    return wait


@pytest.fixture
def eventually():
    def poll(condition, seconds=200):
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.05)
        return condition()

    return poll


@pytest.fixture
def traced():
    """The start of a command line that traces network calls into a file, and a reader of that file."""

    class Trace:
        def __init__(self, path):
            self.path = Path(path).absolute()
            calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
            self.command = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", calls, "-o", str(self.path)]

        def hosts(self):
            pattern = r'(\w+)\(.*?sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"(?:::ffff:)?([^"]+)"'
            endpoints = re.findall(pattern, self.path.read_text())
            assert {"bind", "connect"} <= {call for call, _, _ in endpoints}
            assert "53" not in {port for _, port, _ in endpoints}
            return {host for _, _, host in endpoints}

    return Trace


@pytest.fixture
def assert_same():
    def compare(folder, expected):
        for table in ("runs.csv", "rounds.csv"):
            both = (pd.read_csv(Path(name, table), dtype=str) for name in (folder, expected))
            pd.testing.assert_frame_equal(*(one.drop(columns="seconds", errors="ignore") for one in both))

    return compare
