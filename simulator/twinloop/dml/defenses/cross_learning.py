"""Cross-learning as published: Akilan et al., "Approach for Test Input Optimisation and Prioritization", §2.1."""

from collections.abc import Mapping
from math import isfinite
from typing import Annotated, Literal

from pydantic import Field

from twinloop.dml import topology
from twinloop.dml.defenses.contract import Defense
from twinloop.dml.jobs import Purpose, Update
from twinloop.dml.round import Request, Round, Verdict
from twinloop.dml.threshold import distance, seed_noise
from twinloop.streams import stream

Pair = tuple[int, int]


class CrossLearning(Defense):
    """As published: two workers train each sub-dataset, and a distance over ε flags it for relearning.

    The paper leaves open how ε follows from the repeated trainings, who relearns, and how often.
    """

    name = "cross-learning"

    loops: Annotated[int, Field(ge=1)] | Literal["random"] = 1
    """How many loops the workers form, from 1 to T/2; or a random topology."""
    threshold: Annotated[float, Field(ge=0)] | None = None
    """A fixed ε. By default it is calibrated every round."""
    margin: Annotated[float, Field(gt=0)] = 2.0
    """The calibrated ε, as a multiple of the mean distance between the calibration trainings."""
    calibration_trainings: Annotated[int, Field(ge=2)] = 5
    """Trainings on the reference sample per round."""
    relearn: Literal["sub-dataset", "loop"] = "sub-dataset"
    """What an alarm sends back for relearning."""
    relearn_cap: Annotated[int, Field(ge=0)] = 3
    """Relearnings of one sub-dataset in a round, after which it is dropped."""

    def check(self, workers: int) -> None:
        if workers < 2:
            raise ValueError(f"{self.name} needs at least 2 workers. Raise workers.count")
        if isinstance(self.loops, int) and self.loops > workers // 2:
            raise ValueError(
                f"{workers} workers form at most {workers // 2} loops, not {self.loops}. Lower defense.loops"
            )

    def decide(self, round_: Round) -> Verdict:
        epsilon = self.threshold
        if epsilon is None:
            epsilon = self.margin * seed_noise(round_.train_reference(self.calibration_trainings))
        if self.loops == "random":
            graph = topology.at_random(round_.count, stream(round_.run_seed, "topology"))
        else:
            graph = topology.in_loops(range(round_.count), self.loops)
        pairs = topology.holders(graph)
        accepted = _compare(round_, pairs, 0, epsilon)
        flagged = [sub_dataset for sub_dataset in pairs if sub_dataset not in accepted]
        alarmed = [loop for loop in topology.loops(graph) if not set(flagged).isdisjoint(loop)]
        doubted = sorted(member for loop in alarmed for member in loop) if self.relearn == "loop" else flagged
        for sub_dataset in doubted:
            accepted.pop(sub_dataset, None)
        for attempt in range(1, self.relearn_cap + 1):
            pairs = {key: _another_pair(round_, key, attempt, pairs[key]) for key in doubted if key not in accepted}
            accepted |= _compare(round_, pairs, attempt, epsilon)
        return Verdict(accepted, flagged, {"threshold": epsilon, "alarmed_loops": len(alarmed)})


def _compare(round_: Round, pairs: Mapping[int, Pair], attempt: int, epsilon: float) -> dict[int, list[Update]]:
    """Have each pair train with independent seeds, and return the twins that agree."""
    purposes: tuple[Purpose, Purpose] = ("relearn", "relearn") if attempt else ("first", "twin")
    updates = round_.train(
        Request(pair[copy], sub_dataset, round_.training_seed(sub_dataset, 2 * attempt + copy), purposes[copy])
        for sub_dataset, pair in pairs.items()
        for copy in (0, 1)
    )
    return {
        first.job.sub_dataset: [first, twin]
        for first, twin in zip(updates[::2], updates[1::2], strict=True)
        if first.vector is not None and twin.vector is not None
        if isfinite(gap := distance(first.vector, twin.vector)) and gap <= epsilon
    }


def _another_pair(round_: Round, sub_dataset: int, attempt: int, last: Pair) -> Pair:
    """Two workers at random. The last holders are called on only where there are no others."""
    drawn = round_.stream("relearn", sub_dataset, attempt).choice(round_.count, min(round_.count, 4), replace=False)
    first, second, *_ = sorted(drawn.tolist(), key=lambda worker: worker in last)
    return first, second
