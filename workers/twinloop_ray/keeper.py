"""The process that holds a Ray node, and takes it down when its parent ends, however that ends.

Ray's own agents outlive a killed parent by minutes. Run as `python -m twinloop_ray.keeper OPTIONS`, it answers with
one line of JSON, and lives until its standard input closes.
"""

import json
import os
import re
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import psutil
from ray._private import services, utils
from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.core.generated.gcs_pb2 import GcsNodeInfo  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError

from twinloop.errors import InputError


class QuietNode(Node):
    def start_api_server(self, **_: Any) -> None:
        """Even with the dashboard off, Ray starts its process, which queries cloud metadata and reports usage."""

    def start_ray_processes(self) -> None:
        """Ray next asks whether the node has registered, and sleeps for a whole second if it has not."""
        super().start_ray_processes()  # type: ignore[no-untyped-call]
        deadline = time.monotonic() + 2
        while time.monotonic() < deadline and not any(
            node.hex() == self.node_id
            for node in self.get_gcs_client().get_all_node_info(timeout=10)  # type: ignore[no-untyped-call]
        ):
            time.sleep(0.02)


def start(folder: str, *, address: str | None, host: str, port: int, cores: int, memory: int, guest: bool) -> Any:
    """Start a head, or join the one at `address`. A guest needs no node of its own where the machine is one."""
    if address and (found := _local_node(address)) and guest:
        return {"address": address, "host": found}, None
    store = utils.resolve_object_store_memory(memory)
    parameters = RayParams(
        gcs_address=address,
        gcs_server_port=None if address else port,
        node_ip_address=host,
        num_cpus=cores,
        num_gpus=0 if guest else None,
        # Where it finds a TPU, Ray asks a cloud metadata address about it.
        resources={"TPU": 0},
        memory=memory - store,
        object_store_memory=store,
        temp_dir=folder,
        no_monitor=True,
        include_log_monitor=False,  # type: ignore[arg-type]
    )
    node = QuietNode(parameters, head=not address, shutdown_at_exit=False)
    return {"address": node.gcs_address, "host": host}, node


def _local_node(address: str) -> str | None:
    """The host of a node that this cluster has on this machine. Raises InputError if the head does not let us in."""
    try:
        nodes = GcsClient(address=address).get_all_node_info(timeout=10, state_filter=GcsNodeInfo.GcsNodeState.ALIVE)
    except AuthenticationError:
        raise InputError(
            f"The cluster at {address} refused this machine's token, or it has none. Set RAY_AUTH_TOKEN to the token "
            "that the head was started with."
        ) from None
    except Exception:
        raise InputError(f"What listens at {address} does not answer as a Ray head. Check the port.") from None
    own = {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
    running = services.find_node_ids()  # type: ignore[no-untyped-call]
    hosts = (node.node_manager_address for node in nodes.values() if node.node_id.hex() in running)
    return next((host for host in hosts if host in own), None)


def end(folder: str, *, leave: Node | None = None) -> NoReturn:
    family = psutil.Process().children(recursive=True)
    if leave:
        # Told to stop, a node signs off, and the cluster need not wait to find it dead.
        with suppress(Exception):
            leave.all_processes["raylet"][0].process.terminate()
            leave.all_processes["raylet"][0].process.wait(2)
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    for _ in range(10):
        shutil.rmtree(folder, ignore_errors=True)
        if not Path(folder).exists():
            break
        time.sleep(0.05)
    # Orphans of a node that crashed are no longer our descendants, but they are still in our process group.
    os.killpg(0, signal.SIGKILL)
    os._exit(0)


def main() -> None:
    options, parent = json.loads(sys.argv[1]), os.getppid()
    # Ray's sockets go here. Their paths may not pass 107 bytes, and it splits its command lines at spaces.
    root = tempfile.gettempdir() if re.fullmatch(r"[\w/.-]{1,20}", tempfile.gettempdir(), re.ASCII) else "/tmp"
    folder = tempfile.mkdtemp(prefix="twinloop-", dir=root)
    replies, console = (os.fdopen(os.dup(stream), "w", buffering=1) for stream in (1, 2))
    log = os.open(Path(folder, "keeper.log"), os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    node, stopping = None, threading.Event()

    def watch() -> None:
        # A fork of the parent would hold the pipe open after the parent is gone.
        while not (select.select([sys.stdin], [], [], 0.5)[0] or stopping.is_set()) and os.getppid() == parent:
            pass
        stopping.set()
        end(folder, leave=node if options["address"] else None)

    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    (watcher := threading.Thread(target=watch)).start()
    try:
        reply, node = start(folder, **options)
    except Exception as error:
        reply = {"error": str(error) if isinstance(error, InputError) else f"Ray could not start: {error}".strip()}
    with suppress(BrokenPipeError):
        print(json.dumps(reply), file=replies)
    while not stopping.wait(0.5):
        if node and (dead := node.dead_processes()) and not stopping.is_set():
            stopping.set()
            print(f"Ray's {dead[0][0]} on this machine has ended, with status {dead[0][1].returncode}.", file=console)
    watcher.join()


if __name__ == "__main__":
    main()
