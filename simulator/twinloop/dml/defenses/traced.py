"""Our defense. `evidence` judges results, `inquiry` asks for them, and this module ties the rounds together."""

from collections.abc import Sequence
from itertools import cycle, filterfalse
from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.dml import topology
from twinloop.dml.defenses.evidence import Evidence
from twinloop.dml.defenses.inquiry import Inquiry
from twinloop.dml.defenses.twinned import Twinned
from twinloop.dml.jobs import REFERENCE, SERVER, Update
from twinloop.dml.round import Request, Round, Terms, Verdict
from twinloop.dml.threshold import same_bits, seed_noise
from twinloop.errors import RunError
from twinloop.streams import stream

UNTRUSTED = "The result cannot be trusted:"


class Traced(Twinned):
    """Ours: twins share a seed and must match bit for bit, and blame travels along the loop."""

    name = "traced"
    rolls_back = True

    tolerance: Annotated[float, Field(ge=0)] = 0.5
    """How far twins on unlike hardware may differ, as a multiple of the mean distance that a new seed makes."""

    def first_loops(self, terms: Terms) -> list[list[int]]:
        rng = stream(terms.seed, "pairs", 0)
        return self.form_loops(rng.permutation(len(terms.sizes)).tolist(), terms, rng)

    def decide(self, round_: Round) -> Verdict:
        if not round_.executed and round_.terms.model.is_users:
            _check_repeatable(round_)
        evidence = Evidence(
            round_, lambda: self.tolerance * seed_noise(round_.train_reference(self.calibration_trainings))
        )
        inquiry, terms, rng = Inquiry(round_, evidence), round_.terms, round_.stream("pairs")
        workers = sorted(evidence.good(rng.permutation(round_.count).tolist()), key=round_.fingerprint)
        loops = self.form_loops(workers, terms, rng) if len(workers) > 1 else []
        order = rng.permutation(round_.sub_datasets).tolist()
        learned = terms.allocator.set_aside(order, terms.sizes, round_.budget)
        pairs = dict(zip(filterfalse(set(learned).__contains__, order), cycle(topology.pairs(loops))))

        if borders := inquiry.first_pass(pairs, learned):
            inquiry.trace(pairs, borders)
        inquiry.settle()
        if inquiry.audit():
            inquiry.settle()

        accepted = {key: copies for key in round_.sub_datasets if (copies := evidence.accepted(key))}
        convicted, suspected = sorted(evidence.convicted), sorted(evidence.suspected)
        rollback = _rollback(round_, convicted, list(accepted.values())) if terms.budget else None
        round_.memory.update(convicted=convicted, suspected=suspected)
        return Verdict(accepted, borders, {}, _warnings(evidence, round_.count), loops, convicted, suspected, rollback)


def _check_repeatable(round_: Round) -> None:
    """A model that draws on anything but its seed would get honest workers convicted."""
    first, second = round_.train([Request(SERVER, REFERENCE, round_.training_seed(REFERENCE), "calibrate")] * 2)
    if not same_bits(np.asarray(first.vector), np.asarray(second.vector)):
        raise RunError(
            f"{round_.terms.model.label} gave two results for one seed, so honest twins would disagree. "
            "Draw all of its randomness from the seed, or use another `defense`."
        )


def _rollback(round_: Round, convicted: list[int], accepted: Sequence[Sequence[Update]]) -> int | None:
    """Note who vouches for this round's results. After a new conviction, find the first for which nobody does."""
    held = round_.memory.setdefault("held", [])
    del held[round_.number :]
    if convicted != round_.memory.get("convicted", []):
        for number, holders in enumerate(held):
            if np.isin(holders, convicted).all(axis=1).any():
                return number
    pairs = [[copy.job.worker for copy in copies] for copies in accepted if copies[0].job.worker != SERVER]
    held.append(np.array(pairs, np.int32).reshape(-1, 2))
    return None


def _warnings(evidence: Evidence, count: int) -> list[str]:
    warnings = []
    if count - len(evidence.convicted | evidence.suspected) < 2:
        warnings.append(
            f"{UNTRUSTED} fewer than two workers were in good standing, so only the server's own results were accepted."
        )
    elif min(evidence.votes.values(), default=1) <= 0.5:
        warnings.append(
            f"{UNTRUSTED} workers disagreed, no camp had a majority, and the server had no budget left to check."
        )
    elif evidence.votes:
        warnings.append(
            "Workers disagreed and the server had no budget left to check, so the larger camp was believed. "
            "That is right only if most workers are honest."
        )
    if evidence.unlike:
        warnings.append(
            "The workers' arithmetic differs. Unlike twins were compared with a tolerance, which convicts nobody."
        )
    return warnings
