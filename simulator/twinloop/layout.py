"""Fitting a plan to its machines: how many actors, on which nodes, and how many runs at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from twinloop.backend import Resources
from twinloop.errors import InputError
from twinloop.host import available_cores, available_memory

HERE = "this machine"
MOST_LANES = 16
RAY_BYTES = 400_000_000
"""Ray's own processes, and the command's."""
ACTOR_BYTES = 100_000_000
"""The least that an actor takes."""
LOADED_BYTES = 400_000_000
"""A process that has loaded torch and scikit-learn. Defaults leave room for these."""


@dataclass(frozen=True)
class Node:
    name: str
    cores: int
    memory: int
    gpus: int = 0
    id: str = ""


@dataclass(frozen=True)
class Layout:
    """Two are equal if the same actors serve both."""

    lanes: int = field(compare=False)
    """How many runs are in flight."""
    server: Node
    actors: tuple[Node, ...]
    """The node of each worker actor."""
    gpu_share: float = 0
    """Of one GPU, for each actor."""


def this_machine() -> Node:
    """With no more cores than the memory has room for, at a process each."""
    memory = available_memory()
    return Node(HERE, max(min(available_cores(), (memory - RAY_BYTES) // 2 // LOADED_BYTES), 1), memory)


def lay_out(resources: Resources, nodes: Sequence[Node]) -> Layout:
    """Raises InputError if the largest run cannot fit."""
    on_gpus = bool(resources.gpu and resources.workers and any(node.gpus for node in nodes))
    nodes = [node for node in nodes if node.gpus or not on_gpus]
    server = max(nodes, key=lambda node: node.memory)
    if resources.backend == "inline":
        _check_room(resources, server, ACTOR_BYTES, 0)
        return Layout(1, server, ())
    seats = {
        node: min(node.cores, node.gpus * resources.actors_per_gpu - (node == server)) if on_gpus else node.cores
        for node in nodes
    }
    actors = _deal(resources.worker_actors(max(sum(seats.values()), 1)), seats)
    if on_gpus:
        _check_gpus(resources, [server, *actors])
    for node in nodes:
        _check_room(resources, node, RAY_BYTES, actors.count(node), holds_run=node == server)
    spare = server.memory - RAY_BYTES - LOADED_BYTES * (actors.count(server) or server.cores)
    # One run more than there are cores keeps them busy while a run waits on its server.
    lanes = min(sum(node.cores for node in nodes) + 1, MOST_LANES, spare // max(resources.memory, 1))
    # Ray counts resources in ten-thousandths.
    return Layout(max(lanes, 1), server, actors, on_gpus * (10_000 // resources.actors_per_gpu) / 10_000)


def _deal(count: int, seats: dict[Node, int]) -> tuple[Node, ...]:
    """Each node gets an actor before any gets a second, and all seats are filled before any is filled twice."""
    order = [node for turn in range(max(seats.values())) for node, most in seats.items() if turn < most] or list(seats)
    return tuple(order[actor % len(order)] for actor in range(count))


def _check_gpus(resources: Resources, actors: list[Node]) -> None:
    for node in dict.fromkeys(actors):
        if (count := actors.count(node)) > node.gpus * resources.actors_per_gpu:
            raise InputError(
                f"{count} actors, the server among them, cannot share the {node.gpus} GPU(s) of {node.name} at "
                f"{resources.actors_per_gpu} each. Lower --actors, or raise --actors-per-gpu."
            )


def _check_room(resources: Resources, node: Node, fixed: int, actors: int, *, holds_run: bool = True) -> None:
    run, processes = resources.memory * holds_run, fixed + ACTOR_BYTES * actors
    if run + processes > node.memory:
        advice = resources.memory_advice if run > processes else "Lower --actors." if actors > 1 else "Allow it more."
        raise InputError(
            f"This needs about {size(run + processes)} of memory ({size(run)} for one run, {size(processes)} for "
            f"{f'{actors:,} worker actors and Ray' if actors > 1 else 'the processes'}), "
            f"and {node.name} allows {size(node.memory)}. {advice}"
        )


def size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
