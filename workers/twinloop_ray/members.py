"""The nodes of the cluster: which there are, and whether they have our software."""

import socket
from collections.abc import Mapping
from functools import cache
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from twinloop.errors import InputError
from twinloop.layout import HERE, Node


def working_nodes() -> list[Node]:
    """The living nodes that offer cores."""
    nodes = [
        Node(
            _name(node["NodeManagerHostname"], node["NodeManagerAddress"]),
            int(offers["CPU"]),
            int(offers.get("memory", 0) + offers.get("object_store_memory", 0)),
            int(offers.get("GPU", 0)),
            node["NodeID"],
        )
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"] and (offers := node["Resources"]).get("CPU", 0) >= 1
    ]
    return sorted(nodes, key=lambda node: (node.name, node.id))


@cache
def own_name() -> str:
    return _name(socket.gethostname(), ray.util.get_node_ip_address())  # type: ignore[no-untyped-call]


def _name(hostname: str, host: str) -> str:
    return HERE if host == "127.0.0.1" else f"{hostname} ({host})"


def placed_on(node: Node) -> Any:
    """This fails if the node is dead, and also for a moment after any node joins, until all have heard of all."""
    return NodeAffinitySchedulingStrategy(node.id, soft=False)


@cache
def software() -> dict[str, str]:
    """What a run's id takes for granted. The build of a package, such as torch's '+cpu', may differ."""
    from twinloop.plan import code_digest, versions

    releases = {package: version.partition("+")[0] for package, version in versions().items()}
    return {**releases, "twinloop's source": code_digest()[:8]}


def ask_software(node: Node) -> Any:
    """A reference to the node's answer."""

    # A local function travels by value, so a node without twinloop can answer too.
    def answer() -> dict[str, str]:
        try:
            from twinloop_ray.members import software
        except ImportError as error:
            return {"missing": str(error.name)}
        return software()

    return ray.remote(num_cpus=0, scheduling_strategy=placed_on(node))(answer).remote()


def require(ours: Mapping[str, str], node: str, theirs: Mapping[str, str]) -> None:
    if "missing" in theirs:
        raise InputError(f"Node {node} cannot import {theirs['missing']}. Install twinloop on every node.")
    differences = [
        f"{name} is {theirs.get(name, 'missing')} there and {version} here"
        for name, version in ours.items()
        if theirs.get(name) != version
    ]
    if differences:
        raise InputError(f"Version mismatch with node {node}: {'; '.join(differences)}. Install the same everywhere.")
