"""The central server. A round maps explicit state to new state."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from twinloop.aggregators import Aggregator
from twinloop.aggregators.contract import View
from twinloop.arrays import Floats
from twinloop.dml.defenses import Defense
from twinloop.dml.jobs import Update, Workforce
from twinloop.dml.round import Entry, Round, Terms, Verdict
from twinloop.dml.state import Progress, State
from twinloop.errors import RunError


@dataclass(frozen=True)
class Minutes:
    """What the server knows of a round once it is over."""

    round: int
    ledger: list[Entry]
    accepted: dict[int, list[int]]
    """By sub-dataset, the tickets of the results that went into the model."""
    dropped: int
    idle_rows: int
    verdict: Verdict
    """Without its vectors."""


@dataclass(frozen=True)
class Server:
    defense: Defense
    aggregator: Aggregator
    terms: Terms
    attackers: int = 0
    """The number that an aggregator tolerates unless it is told otherwise."""

    def play(self, state: State, workforce: Workforce) -> tuple[State, Minutes]:
        now = state.progress
        round_ = Round(self.terms, now.round, state.executed, now.weights, state.defense, workforce)
        # Poisoned results can overflow.
        with np.errstate(all="ignore"):
            verdict = _checked(self.defense.decide(round_), self.defense.label)
            accepted = {
                sub_dataset: present
                for sub_dataset, copies in sorted(verdict.accepted.items())
                if verdict.rollback is None and (present := [copy for copy in copies if copy.vector is not None])
            }
            state = replace(state, executed=state.executed + 1)
            if verdict.rollback is None:
                keep = self.defense.rolls_back and self.terms.budget > 0
                state = state.moved_to(self._step(now, round_, accepted, verdict.warnings), keep=keep)
            else:
                state = state.rolled_back(verdict.rollback)
        tickets = {sub_dataset: [copy.job.ticket for copy in copies] for sub_dataset, copies in accepted.items()}
        dropped = len(set(round_.sub_datasets) - set(accepted))
        return state, Minutes(now.round, round_.ledger, tickets, dropped, round_.left, replace(verdict, accepted={}))

    def _step(self, now: Progress, round_: Round, accepted: dict[int, list[Update]], warnings: list[str]) -> Progress:
        if not accepted:
            warnings.append("No result was accepted in some round, so the model stayed as it was.")
            return replace(now, round=now.round + 1)
        memory: dict[str, Any] = deepcopy(now.aggregator)
        reference = cache(lambda: round_.train_reference(1)[0])
        sizes = self.terms.sizes[list(accepted)]
        view = View(sizes, self.attackers, memory, round_.stream("aggregate"), reference, warnings)
        step = self.aggregator.apply(np.stack([_mean(copies) for copies in accepted.values()]), view)
        return replace(now, weights=(now.weights + step).astype(np.float32), round=now.round + 1, aggregator=memory)


def _checked(verdict: object, defense: str) -> Verdict:
    if not isinstance(verdict, Verdict) or not all(
        isinstance(copies, Sequence) for copies in verdict.accepted.values()
    ):
        raise RunError(f"{defense}.decide must return twinloop.Verdict({{sub_dataset: [update, ...]}}).")
    flagged, convicted, suspected = (
        list(map(int, ids)) for ids in (verdict.flagged, verdict.convicted, verdict.suspected)
    )
    loops = [list(map(int, loop)) for loop in verdict.loops]
    return replace(verdict, flagged=flagged, convicted=convicted, suspected=suspected, loops=loops)


def _mean(copies: Sequence[Update]) -> Floats:
    first, *others = [copy.vector for copy in copies if copy.vector is not None]
    mean: Floats = first if all(np.array_equal(first, other) for other in others) else np.mean([first, *others], axis=0)
    return mean
