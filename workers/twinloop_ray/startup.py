"""Connecting this process to Ray, so that it contacts nothing but its own node or the cluster that was named."""

import logging
import secrets
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import ray
from ray._private import ray_constants, services
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

from twinloop.errors import InputError
from twinloop.host import environment
from twinloop_ray.node import SILENT, reach, started


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Use the Ray instance that this process has, else join the cluster at `address`, else start our own."""
    if ray.is_initialized():
        if address:
            raise InputError("This process is already connected to Ray. Leave out `address`, or call ray.shutdown().")
        yield
        return
    with ExitStack() as stack:
        stack.callback(_reread_settings)
        stack.enter_context(environment(SILENT))
        # Ray reads these from the environment on import, which the user's program may have done already.
        stack.enter_context(
            patch.multiple(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False)
        )
        if address:
            head, host = reach(_running_head() if address == "auto" else address)
            # Ray can be driven from a node alone. Ours offers no cores, and holds the data for the others.
            node = stack.enter_context(started(host, address=head, cores=0, guest=True))
        else:
            stack.enter_context(environment({"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}))
            node = stack.enter_context(started("127.0.0.1"))
        _reread_settings()
        stack.callback(ray.shutdown)
        _init(node.address, node.host)
        yield


def _running_head() -> str:
    try:
        return str(services.canonicalize_bootstrap_address("auto"))
    except ConnectionError:
        raise InputError("--address auto found no Ray node on this machine. Give the head's HOST:PORT.") from None


def _reread_settings() -> None:
    """Ray keeps the first token and authentication mode that a process sees."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def _init(address: str, host: str) -> None:
    handler = signal.getsignal(signal.SIGTERM)
    try:
        # Ray's listener would print pages about each dead process among our results. We say it in a line.
        with patch("ray._private.worker.listen_error_messages"):
            ray.init(address, _node_ip_address=host, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError) as error:
        raise InputError(f"Cannot use the cluster at {address}. {error}".strip()) from None
    # Ray replaces the program's handler with one that exits at once.
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)
