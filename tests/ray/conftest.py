import os
import subprocess
import sys

import pytest


@pytest.fixture
def python(tmp_path):
    """Run a new Python in a network namespace that has loopback alone, so that a fault could reach nothing.

    Ray's settings are taken out of its environment: the product must make them by itself.
    """
    isolate = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    isolate += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if sys.platform != "linux" or subprocess.run([*isolate, "true"], capture_output=True).returncode:
        assert not os.environ.get("CI"), "CI must be able to make network namespaces."
        pytest.skip("needs network namespaces and iproute2")

    def start(*arguments, under=(), wait=True):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        (home := tmp_path / "home").mkdir(exist_ok=True)
        process = subprocess.Popen(
            [*isolate, *under, sys.executable, *arguments],
            env={**environment, "HOME": str(home), "TWINLOOP_TEST": str(tmp_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        if not wait:
            return process
        out, err = process.communicate(timeout=400)
        assert process.returncode == 0, err
        return out, err

    return start
