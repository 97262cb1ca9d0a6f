"""The part of a run that happens in the server actor: playing rounds, and noting what really happened in them."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from twinloop.backend import Pool, Shared
from twinloop.data.rows import Rows
from twinloop.dml.attacker import Attacker, Conspiracy
from twinloop.dml.field import Field
from twinloop.dml.server import Minutes, Server, State
from twinloop.dml.worker import Worker

STRETCH_SECONDS = 1.0
"""How long the server plays before it hands the state back to the driver. No result depends on it."""


@dataclass(frozen=True)
class Played:
    """A round's minutes, with what the server cannot know."""

    minutes: Minutes
    poisoned: set[int]
    accuracy: float


@dataclass(frozen=True)
class Simulation:
    server: Server
    worker: Worker
    attacker: Attacker
    compromised: list[int]
    test: Shared[Rows]


def advance(pool: Pool, simulation: Simulation, state: State) -> tuple[State, list[Played]]:
    """Play one round or more. The state goes in and comes out, so the server actor keeps nothing."""
    deadline = time.monotonic() + STRETCH_SECONDS
    worker, test = simulation.worker, simulation.test.get()
    rounds: list[tuple[Minutes, set[int], Future[float]]] = []
    # Scoring one round overlaps with training the next.
    with ThreadPoolExecutor(1) as scorer:
        while not rounds or (state.round < worker.training.rounds and time.monotonic() < deadline):
            field = Field(pool, worker, Conspiracy(simulation.attacker, simulation.compromised, simulation.server.seed))
            state, minutes = simulation.server.play(state, field.train)
            rounds.append((minutes, field.poisoned, scorer.submit(worker.model.accuracy, state.weights, test)))
    return state, [Played(minutes, poisoned, accuracy.result()) for minutes, poisoned, accuracy in rounds]
