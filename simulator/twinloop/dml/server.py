"""The central server. A round maps explicit state to new state."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from twinloop.aggregators import Aggregator
from twinloop.aggregators.contract import View
from twinloop.arrays import Floats, Ints
from twinloop.dml.defenses import Defense
from twinloop.dml.jobs import Train, Update
from twinloop.dml.round import Entry, Round


@dataclass(frozen=True)
class State:
    weights: Floats
    round: int = 0
    """How many rounds the weights hold."""
    defense: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Minutes:
    """What the server knows of a round once it is over."""

    round: int
    ledger: list[Entry]
    accepted: dict[int, list[int]]
    """By sub-dataset, the tickets of the results that went into the model."""
    flagged: list[int]
    metrics: dict[str, float]
    warnings: list[str]


@dataclass(frozen=True)
class Server:
    defense: Defense
    aggregator: Aggregator
    sizes: Ints
    """Each sub-dataset's rows."""
    reference_size: int
    seed: int

    def play(self, state: State, train: Train) -> tuple[State, Minutes]:
        round_ = Round(
            state.round, state.weights, deepcopy(state.defense), self.seed, self.sizes, self.reference_size, train
        )
        weights = state.weights
        # Poisoned results can overflow.
        with np.errstate(all="ignore"):
            verdict = self.defense.decide(round_)
            accepted = dict(sorted(verdict.accepted.items()))
            if accepted:
                updates = np.stack([_mean(copies) for copies in accepted.values()])
                view = View(
                    self.sizes[list(accepted)],
                    0,
                    {},
                    round_.stream("aggregate"),
                    lambda: round_.train_reference(1)[0],
                    verdict.warnings,
                )
                weights = (weights + self.aggregator.apply(updates, view)).astype(weights.dtype)
            else:
                verdict.warnings.append("No result was accepted in some round, so the model stayed as it was.")
        tickets = {sub_dataset: [copy.job.ticket for copy in copies] for sub_dataset, copies in accepted.items()}
        minutes = Minutes(state.round, round_.ledger, tickets, verdict.flagged, verdict.metrics, verdict.warnings)
        return replace(state, weights=weights, round=state.round + 1, defense=round_.memory), minutes


def _mean(copies: Sequence[Update]) -> Floats:
    first, *others = [copy.vector for copy in copies if copy.vector is not None]
    mean: Floats = first if all(np.array_equal(first, other) for other in others) else np.mean([first, *others], axis=0)
    return mean
