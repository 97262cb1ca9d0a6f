"""The driver's part of a run: prepare the data, keep the state between stretches of rounds, and score."""

import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from twinloop.aggregators.mean import Mean
from twinloop.arrays import Ints
from twinloop.backend import Shared
from twinloop.data.encoding import encode
from twinloop.data.rows import Rows
from twinloop.dml import checkpoint
from twinloop.dml.attacker import Attacker
from twinloop.dml.config import Budget, Config
from twinloop.dml.defenses.cross_learning import CrossLearning
from twinloop.dml.defenses.undefended import Undefended
from twinloop.dml.jobs import REFERENCE
from twinloop.dml.round import Terms
from twinloop.dml.scoring import score, score_loops
from twinloop.dml.server import Server
from twinloop.dml.simulation import Simulation, advance
from twinloop.dml.state import Progress, State
from twinloop.dml.worker import Worker
from twinloop.errors import RunError
from twinloop.kinds import Context, NoCheckpoint
from twinloop.results.record import Outcome
from twinloop.streams import derive, stream


@dataclass(frozen=True)
class Encoded:
    positions: Ints
    """Of the training rows, in the data set."""
    train: Shared[Rows]
    exams: dict[str, Shared[Rows]]


@dataclass(frozen=True)
class Divided:
    parts: Shared[dict[int, Ints]]
    sizes: Ints
    reference: Shared[Rows]


def run(config: Config, context: Context) -> Outcome:
    outcome = _simulate(config, context)
    if config.clean_reference:
        plain = {"attacker": Attacker(), "defense": Undefended(), "aggregator": Mean(), "server": Budget()}
        clean = config.model_copy(update={**plain, "save_model": False})
        row = outcome.rows[0]
        is_clean = not row["compromised"] and all(getattr(config, key) == plain[key] for key in list(plain)[1:])
        aside = replace(context, progress=lambda share: None, checkpoint=NoCheckpoint())
        reference = context.remembered(
            clean.model_dump_json(), lambda: (row if is_clean else _simulate(clean, aside).rows[0])["accuracy"]
        )
        outcome.rows[0] = {"accuracy": row["accuracy"], "clean_accuracy": reference, **row}
    return outcome


def _simulate(config: Config, context: Context) -> Outcome:
    # With the set's own test rows and no validation rows, every seed has the same split.
    is_fixed = context.dataset.test_rows and not config.training.validation_share
    key = (config.data, config.training.validation_share, None if is_fixed else config.seed)
    data = context.prepared(key, lambda: _encode(config, context))
    started, train, last = time.perf_counter(), data.train.get(), config.training.rounds
    simulation = _set_up(config, context, data)
    if stored := context.checkpoint.load():
        state, rounds = checkpoint.load(stored)
    else:
        state, rounds = State(Progress(config.model.initial(train, derive(config.seed, "initial")))), []
    while state.progress.round < last:
        if state.executed > last * (config.workers.count + 1):
            raise RunError(
                "The defense has rolled back more often than there are workers to convict, so it may never end."
            )
        state, played = context.backend.serve(advance, simulation, state)
        if not rounds and (config.defense.is_users or config.aggregator.is_users):
            # Memory that cannot be stored must fail at once, and not only where a run is slow enough for a checkpoint.
            checkpoint.dump(state, [])
        rounds += played
        context.progress(state.progress.round / last)
        if state.progress.round < last:
            context.checkpoint.save(partial(checkpoint.dump, state, rounds))

    outcome = score(rounds, simulation.compromised)
    row = outcome.rows[0]
    if isinstance(config.defense, CrossLearning):
        row |= score_loops(outcome.details["first_round"], config.attacker, config.defense.miss_cost)
    row["seconds"] = time.perf_counter() - started
    outcome.warnings += _idle_settings(config, simulation)
    if not np.isfinite(state.progress.weights).all():
        if not row["poisoned_accepted"]:
            raise RunError("Training diverged with no poison in the model. Lower training.learning_rate.")
        outcome.warnings.append("Poison made the model's weights overflow. It predicts nothing, so its accuracy is 0.")
    if config.save_model:
        from twinloop.models.saved import save_model

        assert train.encoder
        outcome.files = {"model.npz": save_model(config.model, state.progress.weights, train.encoder, train.classes)}
    return outcome


def _idle_settings(config: Config, simulation: Simulation) -> list[str]:
    attacker, sizes, notes = config.attacker, simulation.server.terms.sizes, []
    if 0 < config.server.budget * config.training.sample * sizes.sum() < sizes.min() - 1e-6:
        notes.append("The server's budget is less than any sub-dataset, so it trained nothing. Raise server.budget.")
    if (
        attacker.model_fields_set
        and (attacker.count, attacker.probability) == (None, None)
        and not simulation.compromised
    ):
        notes.append("The attacker holds no worker. Give attacker.count or attacker.probability.")
    return notes


def _encode(config: Config, context: Context) -> Encoded:
    train, held = config.split(context.dataset)
    rows = encode(context.dataset, train)
    exams = {name: context.backend.share(rows.take(part).detached()) for name, part in held.items()}
    return Encoded(train, context.backend.share(rows.take(train).detached()), exams)


def _divide(config: Config, context: Context, data: Encoded) -> Divided:
    train, count = data.train.get(), config.workers.count
    parts = config.workers.partition.divide(context.dataset, data.positions, count, stream(config.seed, "partition"))
    reference = stream(config.seed, "reference").choice(len(train), round(len(train) / count), replace=False)
    return Divided(
        context.backend.share({REFERENCE: reference, **dict(enumerate(parts))}),
        np.array([len(part) for part in parts]),
        context.backend.share(train.take(reference).detached()),
    )


def _set_up(config: Config, context: Context, data: Encoded) -> Simulation:
    count, seed = config.workers.count, config.seed
    division = config.model_dump_json(
        include={"data": True, "seed": True, "workers": True, "training": {"validation_share"}}
    )
    divided = context.prepared(division, lambda: _divide(config, context, data))
    assumed = config.server.assumed_compromise
    terms = Terms(
        seed,
        divided.sizes,
        divided.reference,
        config.model,
        config.server.allocator,
        np.full(count, config.attacker.expected(count) / count if assumed == "actual" else assumed, float),
        config.server.budget,
        config.training.sample,
    )
    attack = config.attacker.attack.prepared(context.dataset, data.positions)
    triggered = attack.triggered(data.exams["accuracy"].get())
    sharing = context.dataset.digest + division + config.model_dump_json(include={"model", "training"})
    return Simulation(
        Server(config.defense, config.aggregator, terms, config.attackers_per_round),
        Worker(data.train, divided.parts, config.model, config.training),
        config.attacker.model_copy(update={"attack": attack}),
        config.attacker.compromised(count, seed, partial(config.defense.first_loops, terms)),
        data.exams | ({"backdoor_success": context.backend.share(triggered)} if triggered else {}),
        config.workers.dropout,
        sharing if context.share_trainings else None,
    )
