"""Starting Ray so that it listens on loopback alone and contacts nothing outside."""

import logging
import os
import secrets
import signal
import site
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray._private import ray_constants

from twinloop.backend import available_cores
from twinloop.errors import InputError

SILENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head reports once even with the statistics off, unless it has nowhere to report to.
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# Ray keeps one token per process, so every start in this process must use the same.
_TOKEN = secrets.token_hex(32)


@contextmanager
def connected(address: str | None) -> Iterator[dict[str, str]]:
    """Use the Ray instance that this process has, else join the cluster at `address`, else start our own.

    Yields the environment variables that actors and tasks should get back.
    """
    if ray.is_initialized():
        if address:
            raise InputError("This process is already connected to Ray. Leave out `address`, or call ray.shutdown().")
        yield {}
        return
    with ExitStack() as stack:
        stack.enter_context(_environment(SILENT))
        _turn_off("RAY_ENABLE_UV_RUN_RUNTIME_ENV", stack)
        if address:
            stack.callback(ray.shutdown)
            _init(address=address)
        else:
            _start_embedded(stack)
        yield {} if address else {"HOME": str(Path.home())}


def _start_embedded(stack: ExitStack) -> None:
    # Ray's sockets go here too, and their paths may not pass 107 bytes, which rules out an arbitrary TMPDIR.
    home = Path(stack.enter_context(TemporaryDirectory(prefix="twinloop-", dir="/tmp", ignore_cleanup_errors=True)))
    # Without this file in its HOME, a head asks cloud metadata addresses where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    # With clusters enabled, Ray opens a socket toward a public DNS server and listens on every interface.
    _turn_off("ENABLE_RAY_CLUSTER", stack)
    private = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _TOKEN}
    stack.enter_context(_environment(private))
    stack.callback(ray.shutdown, wait_for_processes=True)
    # Python finds the packages of `pip install --user` through HOME unless it is told where they are.
    with _environment({"HOME": str(home), "PYTHONUSERBASE": site.getuserbase(), **ONE_THREAD}):
        _init(address="local", num_cpus=available_cores(), include_dashboard=False, _temp_dir=str(home))


def _init(**options: Any) -> None:
    handler = signal.getsignal(signal.SIGTERM)
    ray.init(log_to_driver=False, logging_level=logging.ERROR, **options)
    # Ray replaces the program's handler with one that exits at once.
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)


def _turn_off(constant: str, stack: ExitStack) -> None:
    """Ray reads these from the environment on import, which the user's program may have done already."""
    stack.callback(setattr, ray_constants, constant, getattr(ray_constants, constant))
    setattr(ray_constants, constant, False)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
