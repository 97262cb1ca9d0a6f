"""The part of a run that happens in the server actor: playing rounds, and noting what really happened in them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.backend import Pool, Shared
from twinloop.data.rows import Rows
from twinloop.dml.attacker import Attacker
from twinloop.dml.carpool import Carpool
from twinloop.dml.dispatch import Dispatch
from twinloop.dml.field import Field
from twinloop.dml.server import Minutes, Server
from twinloop.dml.state import State
from twinloop.dml.worker import Worker
from twinloop.models import Model

PIECE_ROWS = 1024
"""Test rows are scored in fixed pieces, so that no bit depends on how many actors share them."""
STRETCH_SECONDS = 1.0
"""How long the server plays before it hands the state back to the driver. No result depends on it."""


@dataclass(frozen=True)
class Played:
    """A round's minutes, with what the server cannot know."""

    minutes: Minutes
    poisoned: set[int]
    scores: dict[str, float]
    """Empty for a round that ended in a rollback."""


@dataclass(frozen=True)
class Simulation:
    server: Server
    worker: Worker
    attacker: Attacker
    compromised: list[int]
    exams: dict[str, Shared[Rows]]
    """The rows behind each column that is an accuracy."""
    dropout: float = 0.0
    sharing: str | None = None


def advance(pool: Pool, simulation: Simulation, state: State) -> tuple[State, list[Played]]:
    """Play one round or more. The state goes in and comes out, so the server actor keeps nothing that matters."""
    deadline = time.monotonic() + STRETCH_SECONDS
    worker = simulation.worker
    dispatch = Dispatch(pool, worker, simulation.sharing)
    rounds: list[tuple[Minutes, set[int], dict[str, Callable[[], float]]]] = []
    while not rounds or (state.progress.round < worker.training.rounds and time.monotonic() < deadline):
        field = Field(simulation, dispatch, state)
        state, minutes = simulation.server.play(state, field)
        scores = {}
        if minutes.verdict.rollback is None:
            state = replace(state, progress=replace(state.progress, momentum=field.momentum(minutes.accepted)))
            weights = state.progress.weights
            scores = {
                name: _start_scoring(dispatch.pool, worker.model, weights, rows)
                for name, rows in simulation.exams.items()
            }
        rounds.append((minutes, field.poisoned, scores))
    return state, [
        Played(minutes, poisoned, {name: wait() for name, wait in scores.items()})
        for minutes, poisoned, scores in rounds
    ]


def _start_scoring(pool: Carpool, model: Model, weights: Floats, rows: Shared[Rows]) -> Callable[[], float]:
    """The worker actors score with their next training. Returns a function that gives the accuracy."""
    total = len(rows.get())
    firsts = np.arange(0, total, PIECE_ROWS)
    if len(firsts) == 1:
        return lambda: _correct(model, weights, rows, firsts) / total
    shares = np.array_split(firsts, min(pool.size, len(firsts)))
    wait = pool.later(_correct, [(actor, (model, weights, rows, share)) for actor, share in enumerate(shares)])
    return lambda: sum(wait()) / total


def _correct(model: Model, weights: Floats, rows: Shared[Rows], firsts: Ints) -> int:
    return sum(model.correct(weights, rows.get().take(slice(first, first + PIECE_ROWS))) for first in firsts)
