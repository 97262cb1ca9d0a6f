"""The driver's part of a run: prepare the data, keep the state between stretches of rounds, and score."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from twinloop.aggregators.mean import Mean
from twinloop.backend import Shared
from twinloop.data.encoding import encode
from twinloop.data.rows import Rows
from twinloop.data.splits import train_test
from twinloop.dml.attacker import Attacker
from twinloop.dml.defenses.undefended import Undefended
from twinloop.dml.jobs import REFERENCE
from twinloop.dml.scoring import score
from twinloop.dml.server import Server, State
from twinloop.dml.simulation import Played, Simulation, advance
from twinloop.dml.worker import Worker
from twinloop.errors import RunError
from twinloop.kinds import Context
from twinloop.results.record import Outcome
from twinloop.streams import derive, stream

if TYPE_CHECKING:
    from twinloop.dml.config import Config


@dataclass(frozen=True)
class Prepared:
    train: Shared[Rows]
    test: Shared[Rows]


def run(config: "Config", context: Context) -> Outcome:
    outcome = _simulate(config, context, context.progress)
    if config.clean_reference:
        clean = config.model_copy(update={"attacker": Attacker(), "defense": Undefended(), "aggregator": Mean()})
        row = outcome.rows[0]
        is_clean = not row["compromised"] and (clean.defense, clean.aggregator) == (config.defense, config.aggregator)
        reference = context.remembered(
            clean.model_dump_json(),
            lambda: (row if is_clean else _simulate(clean, context, lambda share: None).rows[0])["accuracy"],
        )
        outcome.rows[0] = {"accuracy": row["accuracy"], "clean_accuracy": reference, **row}
    return outcome


def _simulate(config: "Config", context: Context, progress: Callable[[float], None]) -> Outcome:
    # With the set's own test rows, every seed has the same split.
    key = (config.data, None if context.dataset.test_rows else config.seed)
    data = context.prepared(key, lambda: _prepare(config, context))
    started = time.perf_counter()
    train, count, seed = data.train.get(), config.workers.count, config.seed
    parts = config.workers.partition.divide(train.y, count, stream(seed, "partition"))
    reference = stream(seed, "reference").choice(len(train), round(len(train) / count), replace=False)
    simulation = Simulation(
        Server(config.defense, config.aggregator, np.array([len(part) for part in parts]), len(reference), seed),
        Worker(
            data.train,
            context.backend.share({REFERENCE: reference, **dict(enumerate(parts))}),
            config.model,
            config.training,
        ),
        config.attacker,
        config.attacker.compromised(count, seed),
        data.test,
    )
    state = State(config.model.initial(train, derive(seed, "initial")))
    rounds: list[Played] = []
    while state.round < config.training.rounds:
        state, played = context.backend.serve(advance, simulation, state)
        rounds += played
        progress(state.round / config.training.rounds)
    outcome = score(simulation, rounds)
    outcome.rows[0]["seconds"] = time.perf_counter() - started
    if not np.isfinite(state.weights).all():
        if not outcome.rows[0]["poisoned_accepted"]:
            raise RunError("Training diverged with no poison in the model. Lower training.learning_rate.")
        outcome.warnings.append("Poison made the model's weights overflow. It predicts nothing, so its accuracy is 0.")
    return outcome


def _prepare(config: "Config", context: Context) -> Prepared:
    train, test = train_test(context.dataset, config.data.test_share, config.seed)
    rows = encode(context.dataset, train)
    return Prepared(*(context.backend.share(rows.take(part).detached()) for part in (train, test)))
