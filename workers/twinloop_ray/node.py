"""Starting a node: one that is private to a command, a cluster's head, or a member."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError

from twinloop.errors import InputError, RunError, brief
from twinloop.host import ONE_THREAD, environment
from twinloop.layout import this_machine
from twinloop.terminal import err, say

SILENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    # Otherwise Ray finds its own address by opening a socket toward a public DNS server. We tell it the address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Started:
    address: str
    """The head's."""
    host: str
    keeper: subprocess.Popen[str]


@contextmanager
def started(
    host: str, *, address: str | None = None, port: int = 0, cores: int | None = None, guest: bool = False
) -> Iterator[Started]:
    """A head, or a member of the cluster at `address`, for as long as the block and this process last."""
    machine = this_machine()
    cores = machine.cores if cores is None else cores
    options = {"address": address, "host": host, "port": port, "cores": cores, "memory": machine.memory, "guest": guest}
    # In a session of its own it is spared the terminal's Ctrl-C, and so stops after us and not before.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "twinloop_ray.keeper", json.dumps(options)],
        env={"RAY_py_gcs_connect_timeout_s": str(CONNECT_SECONDS), **os.environ, **SILENT, **ONE_THREAD},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as keeper:
        assert keeper.stdout
        try:
            reply = json.loads(keeper.stdout.readline() or '{"error": "Ray ended as it started."}')
            if "error" in reply:
                raise InputError(reply["error"])
            yield Started(reply["address"], reply["host"], keeper)
        finally:
            # It sees the closed pipe at once, unless a fork of ours holds it open. The signal takes half a second.
            assert keeper.stdin
            keeper.stdin.close()
            keeper.terminate()
            keeper.wait()


def reach(address: str, wait: float = 0) -> tuple[str, str]:
    """The head's address in numbers, and this machine's own on the way there."""
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port or parts.path:
            raise ValueError
    except ValueError:
        raise InputError(f"--address takes the head's HOST:PORT, such as 10.0.0.1:6379, not {address!r}.") from None
    deadline, told = time.monotonic() + wait, False
    while True:
        try:
            with socket.socket() as probe:
                probe.settimeout(CONNECT_SECONDS)
                probe.connect((parts.hostname, parts.port))
                return f"{probe.getpeername()[0]}:{parts.port}", probe.getsockname()[0]
        except OSError as error:
            if time.monotonic() >= deadline:
                raise InputError(
                    f"Cannot reach a Ray head at {address}: {error.strerror or error}. "
                    "Check the address, or start one there with `twinloop node --head`."
                ) from None
        if not told:
            say(f"Waiting up to {wait:g} s for a head at {address}.", err)
            told = True
        time.sleep(0.5)


def run_node(*, address: str | None, host: str | None, port: int, cores: int | None, wait: float) -> None:
    _require_token()
    if address:
        address, own = reach(address, wait)
        host = host or own
    host = host or _only_host()
    try:
        socket.create_server((host, 0 if address else port)).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}: {cause}. Give another --host or --port.") from None
    with environment({"RAY_AUTH_MODE": "token"}), started(host, address=address, port=port, cores=cores) as node:
        if address:
            say(f"Joined {address} as {host}. Ctrl-C leaves the cluster.")
        else:
            say(f"The head is up. Join it, or run on it, with --address {node.address}")
        node.keeper.wait()
        raise RunError("This node has stopped: Ray ended on this machine, or the head is gone.")


def _require_token() -> None:
    try:
        found = AuthenticationTokenLoader.instance().has_token(ignore_auth_mode=True)
    except AuthenticationError as error:
        raise InputError(str(error)) from None
    if not found:
        raise InputError(
            "A cluster runs any code that it is sent, so it needs a secret token. Make one with "
            "`export RAY_AUTH_TOKEN=$(openssl rand -hex 32)`, and set the same on every node and runner."
        )


def _only_host() -> str:
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    hosts = [
        entry.address
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET and not entry.address.startswith("127.")
    ]
    if len(hosts) > 1:
        raise InputError(f"This machine has several addresses ({brief(hosts)}). Name the cluster's with --host.")
    return hosts[0] if hosts else "127.0.0.1"
