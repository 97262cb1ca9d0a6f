"""What lies behind `train(jobs)`: the workers, and the attacker among them. The server sees only the updates."""

from collections import Counter
from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from twinloop.aggregators.contract import View
from twinloop.arrays import Floats
from twinloop.dml.conspiracy import Conspiracy
from twinloop.dml.dispatch import Dispatch
from twinloop.dml.jobs import REFERENCE, SERVER, Job, Update
from twinloop.dml.round import sampled
from twinloop.dml.state import State
from twinloop.dml.worker import Order, Trained
from twinloop.streams import derive, stream

if TYPE_CHECKING:
    from twinloop.dml.simulation import Simulation


class Field:
    """Serves one round. Data is poisoned, training runs, momentum is added, and then results are poisoned."""

    def __init__(self, simulation: Simulation, dispatch: Dispatch, state: State) -> None:
        self._server = simulation.server
        self._beta = simulation.worker.training.momentum
        self._dispatch = dispatch
        self._now = state.progress
        terms = self._server.terms
        self._conspiracy = Conspiracy(simulation.attacker, simulation.compromised, terms.seed, state.executed)
        self._away: set[int] = set()
        if simulation.dropout:
            draws = stream(terms.seed, "dropout", state.executed).random(len(terms.sizes))
            self._away = set(np.flatnonzero(draws < simulation.dropout).tolist())
        self._copies: Counter[Hashable] = Counter()
        self._trained: dict[int, tuple[Job, Floats]] = {}
        self._guess: Floats | None = None
        self.poisoned: set[int] = set()
        """The tickets of the poisoned results, for the scoring."""

    def fingerprint(self, worker: int) -> str:
        return self._dispatch.fingerprint(worker)

    def train(self, jobs: Sequence[Job]) -> list[Update]:
        present = [job for job in jobs if job.worker not in self._away]
        orders = list(zip(present, self._conspiracy.orders(present), strict=True))
        batch = [(job, poison, got) for (job, poison), got in zip(orders, self._train(orders), strict=True)]
        if self._beta:
            self._trained |= {job.ticket: (job, got.vector) for job, _, got in batch}
        count = sampled(len(self._server.terms.sizes), self._server.terms.sample)
        updates = {}
        for job, sent in zip(present, self._conspiracy.tamper(batch, count, self._rehearse), strict=True):
            sent.vector.flags.writeable = False
            updates[job.ticket] = Update(job, sent.vector, sent.fingerprint)
            if sent.poisoned:
                self.poisoned.add(job.ticket)
        return [updates.get(job.ticket) or Update(job, None) for job in jobs]

    def _train(self, orders: Sequence[Order]) -> list[Trained]:
        results = self._dispatch.train(orders, self._now.round, self._copies)
        if not self._beta:
            return results
        last = self._now.momentum
        return [
            replace(got, vector=self._beta * last.get(job.sub_dataset, 0) + (1 - self._beta) * got.vector)
            for (job, _), got in zip(orders, results, strict=True)
        ]

    def momentum(self, accepted: dict[int, list[int]]) -> dict[int, Floats]:
        """Each sub-dataset's momentum follows what its accepted holder trained, not what it sent: a sign flip that fed
        on itself would cancel out."""
        if not self._beta:
            return {}
        tickets = [ticket for ticket, (job, _) in self._trained.items() if job.sub_dataset == REFERENCE][:1]
        followed = [self._trained[ticket] for ticket in [*tickets, *(copies[0] for copies in accepted.values())]]
        return self._now.momentum | {job.sub_dataset: vector for job, vector in followed}

    def _rehearse(self, updates: dict[int, Floats]) -> Floats:
        """The attacker knows the aggregator and its state, but not its random draws."""
        server, order = self._server, sorted(updates)
        rng = stream(server.terms.seed, "rehearse", self._now.round)
        view = View(
            server.terms.sizes[order],
            server.attackers,
            deepcopy(self._now.aggregator),
            rng,
            self._guess_reference,
            [],
        )
        return server.aggregator.apply(np.stack([updates[key] for key in order]).astype(np.float32, copy=False), view)

    def _guess_reference(self) -> Floats:
        if self._guess is None:
            seed = derive(self._server.terms.seed, "rehearse", self._now.round)
            self._guess = self._train([(Job(-1, SERVER, REFERENCE, self._now.weights, seed, "calibrate"), None)])[
                0
            ].vector
        return self._guess
