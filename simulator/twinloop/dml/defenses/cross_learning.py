"""Cross-learning as published: Akilan et al., "Approach for Test Input Optimisation and Prioritization", §2.1, §2.2."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from math import isfinite
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from twinloop.dml import topology
from twinloop.dml.allocators.belief import Belief
from twinloop.dml.allocators.forecast import Forecast
from twinloop.dml.defenses.twinned import Twinned
from twinloop.dml.jobs import Purpose, Update
from twinloop.dml.round import Request, Round, Terms, Verdict
from twinloop.dml.threshold import distance, seed_noise
from twinloop.dml.topology import Pair
from twinloop.streams import stream

Accepted = dict[int, list[Update]]


class CrossLearning(Twinned):
    """As published: two workers train each sub-dataset, and a distance over ε flags it for relearning.

    The paper leaves open how ε follows from the repeated trainings, who relearns, and how often.
    """

    name = "cross-learning"

    threshold: Annotated[float, Field(ge=0)] | None = None
    """A fixed ε. By default it is calibrated every round."""
    margin: Annotated[float, Field(gt=0)] = 2.0
    """The calibrated ε, as a multiple of the mean distance between the calibration trainings."""
    relearn: Literal["sub-dataset", "loop"] = "sub-dataset"
    """What an alarm sends back for relearning. `loops: auto` implies `loop`."""
    relearn_cap: Annotated[int, Field(ge=0)] = 3
    """Relearnings of one sub-dataset in a round, after which it is dropped."""

    @model_validator(mode="before")
    @classmethod
    def _auto_relearns_loops(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("loops") == "auto":
            if given.get("relearn", "loop") != "loop":
                raise ValueError("`loops: auto` is the optimum for `relearn: loop`. Remove `relearn`, or give a number")
            return {**given, "relearn": "loop"}
        return given

    def first_loops(self, terms: Terms) -> list[list[int]]:
        return self.form_loops(range(len(terms.sizes)), terms, stream(terms.seed, "topology"))

    def decide(self, round_: Round) -> Verdict:
        epsilon = self.threshold
        if epsilon is None:
            epsilon = self.margin * seed_noise(round_.train_reference(self.calibration_trainings))
        loops, sampled = self.first_loops(round_.terms), set(round_.sub_datasets)
        # Sub-dataset i goes to worker i and to the next worker in its loop.
        pairs = {pair[0]: pair for pair in topology.pairs(loops) if pair[0] in sampled}
        loop_of = {worker: number for number, loop in enumerate(loops) for worker in loop}
        belief = Belief.kept_in(round_.memory, round_.terms.assumed_compromise)
        learned, metrics = self._plan(round_, pairs, loop_of, belief) if round_.budget else (set(), {})
        pairs = {key: pair for key, pair in pairs.items() if key not in learned}

        accepted, flagged = _compare(round_, pairs, 0, epsilon, round_.on_server(sorted(learned), "learn"))
        belief.observe([key for key in pairs if key in accepted] + flagged, flagged)
        alarmed = {loop_of[key] for key in flagged}
        doubted = [key for key in pairs if key not in accepted or (self.relearn == "loop" and loop_of[key] in alarmed)]
        verified = round_.terms.allocator.verify(doubted, round_.terms.sizes, round_.left)
        own, doubted = round_.on_server(verified, "verify"), sorted(set(doubted) - set(verified))
        for key in doubted:
            accepted.pop(key, None)
        for attempt in range(1, max(self.relearn_cap, 1) + 1):
            again = [key for key in doubted if key not in accepted and attempt <= self.relearn_cap]
            pairs = {key: _another_pair(round_, key, attempt, pairs[key]) for key in again}
            accepted |= _compare(round_, pairs, attempt, epsilon, own if attempt == 1 else [])[0]
        return Verdict(accepted, flagged, {"threshold": epsilon, "alarmed_loops": len(alarmed), **metrics}, loops=loops)

    def _plan(
        self, round_: Round, pairs: Mapping[int, Pair], loop_of: Mapping[int, int], belief: Belief
    ) -> tuple[set[int], dict[str, float]]:
        keys = list(pairs)
        forecast = Forecast(
            np.array(list(pairs.values())),
            round_.terms.sizes[keys],
            belief.risk,
            round_.budget,
            self.relearn_cap,
            np.array([loop_of[key] for key in keys]) if self.relearn == "loop" else None,
            belief.habit[keys],
            belief.trust[keys],
        )
        chosen = round_.terms.allocator.learn(forecast)
        predicted = _predicted(forecast, tuple(chosen))
        metrics = {"predicted_waste_rows": predicted, "believed_compromise": float(forecast.risk.mean())}
        return {keys[position] for position in chosen}, metrics


@lru_cache(maxsize=8)
def _predicted(forecast: Forecast, chosen: tuple[int, ...]) -> float:
    """On other worlds than the plan was chosen on, which would flatter it."""
    return replace(forecast, seed=1).waste(forecast.plan(list(chosen)))


def _compare(
    round_: Round, pairs: Mapping[int, Pair], attempt: int, epsilon: float, own: Sequence[Request]
) -> tuple[Accepted, list[int]]:
    """Have each pair train with independent seeds while the server does its `own`. Returns what passes, and the flags.

    A pair with an absent twin is neither.
    """
    purposes: tuple[Purpose, Purpose] = ("relearn", "relearn") if attempt else ("first", "twin")
    requests = [
        Request(pair[copy], sub_dataset, round_.training_seed(sub_dataset, 2 * attempt + copy), purposes[copy])
        for sub_dataset, pair in pairs.items()
        for copy in (0, 1)
    ]
    updates = round_.train([*requests, *own], epsilon)
    accepted, flagged = {update.job.sub_dataset: [update] for update in updates[len(requests) :]}, []
    for first, twin in zip(updates[: len(requests) : 2], updates[1 : len(requests) : 2], strict=True):
        if first.vector is not None and twin.vector is not None:
            if isfinite(gap := distance(first.vector, twin.vector)) and gap <= epsilon:
                accepted[first.job.sub_dataset] = [first, twin]
            else:
                flagged.append(first.job.sub_dataset)
    return accepted, sorted(flagged)


def _another_pair(round_: Round, sub_dataset: int, attempt: int, last: Pair) -> Pair:
    """Two workers at random. The last holders are called on only where there are no others."""
    drawn = round_.stream("relearn", sub_dataset, attempt).choice(round_.count, min(round_.count, 4), replace=False)
    first, second, *_ = sorted(drawn.tolist(), key=lambda worker: worker in last)
    return first, second
