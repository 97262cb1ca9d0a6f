"""The attacker at work in one round. It sees every worker's job and result, and none of the server's own."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from math import isfinite

import numpy as np

from twinloop.arrays import Floats
from twinloop.attacks.contract import Sight
from twinloop.dml.attacker import Attacker
from twinloop.dml.jobs import SERVER, Job
from twinloop.dml.threshold import distance, same_bits
from twinloop.dml.worker import Poison, Trained
from twinloop.errors import RunError
from twinloop.streams import derive, stream

INSIDE = 0.99
"""How much of the threshold an attacker that stays inside it uses."""

Rehearse = Callable[[dict[int, Floats]], Floats]
"""What the aggregator would make of these updates, by sub-dataset."""


class Conspiracy:
    def __init__(self, attacker: Attacker, compromised: Collection[int], seed: int, executed: int) -> None:
        self._attacker = attacker
        self._compromised = set(compromised)
        self._seed = seed
        self._executed = executed
        self._honest: dict[int, tuple[Job, Trained]] = {}
        """By sub-dataset, the last honest result."""
        self._witnessed: set[tuple[int, int]] = set()
        """The sub-datasets and seeds that an honest worker was given."""
        self._forged: dict[tuple[int, int], Floats] = {}

    def orders(self, jobs: Sequence[Job]) -> list[Poison | None]:
        """Colluders on one sub-dataset poison it alike and train with the first one's seed, so their results match."""
        honest = [job for job in jobs if job.worker not in self._compromised and job.worker != SERVER]
        self._witnessed.update((job.sub_dataset, job.seed) for job in honest)
        watched = {job.sub_dataset for job in honest}
        seeds: dict[int, int] = {}
        orders: list[Poison | None] = []
        for job in jobs:
            if job.worker not in self._compromised or not self._lies(job, watched):
                orders.append(None)
            elif self._attacker.collude:
                data_seed = derive(self._seed, "poison", job.sub_dataset)
                orders.append(Poison(self._attacker.attack, data_seed, seeds.setdefault(job.sub_dataset, job.seed)))
            else:
                data_seed = derive(self._seed, "poison", job.sub_dataset, job.worker)
                orders.append(Poison(self._attacker.attack, data_seed, derive(job.seed, "private", job.worker)))
        return orders

    def _lies(self, job: Job, watched: Collection[int]) -> bool:
        match self._attacker.timing:
            case "stealth":
                return job.sub_dataset not in watched and (job.sub_dataset, job.seed) not in self._witnessed
            case "intermittent":
                return stream(self._seed, "coin", self._executed, job.sub_dataset).random() < self._attacker.chance
            case "sleeper":
                return self._executed + 1 >= self._attacker.wakes
        return True

    def tamper(
        self, batch: Sequence[tuple[Job, Poison | None, Trained]], count: int, rehearse: Rehearse
    ) -> list[Trained]:
        """What the workers send in place of what they trained."""
        self._honest |= {job.sub_dataset: (job, got) for job, order, got in batch if not order and job.worker != SERVER}
        if self._attacker.attack.poisons_results:
            self._forge(
                {(j.sub_dataset, order.training_seed): got.vector for j, order, got in batch if order}, count, rehearse
            )
        sent = []
        for job, order, got in batch:
            if order and (forged := self._forged.get((job.sub_dataset, order.training_seed))) is not None:
                got = replace(got, vector=forged, poisoned=got.poisoned or not same_bits(forged, got.vector))
            sent.append(self._inside(job, got) if order and got.poisoned and self._attacker.inside_threshold else got)
        return sent

    def _forge(self, own: dict[tuple[int, int], Floats], count: int, rehearse: Rehearse) -> None:
        """One forgery per sub-dataset and seed, so that a colluder who is asked later tells the same story."""
        stories = defaultdict(list)
        for key in own:
            if key not in self._forged:
                stories[key[0]].append(key)
        honest = {sub_dataset: got.vector for sub_dataset, (_, got) in sorted(self._honest.items())}
        while keys := [told.pop(0) for told in stories.values() if told]:
            mine = np.stack([own[key] for key in keys])
            seen = np.stack(list(honest.values())) if honest else mine[:0]
            aggregate = partial(_rehearsal, rehearse, honest, [key[0] for key in keys], mine.shape)
            seeds = [derive(seed, "forge", self._executed) for _, seed in keys]
            forged = np.asarray(self._attacker.attack.poison_results(Sight(seen, mine, seeds, count, aggregate)))
            if forged.shape not in (mine.shape, mine.shape[1:]):
                raise RunError(f"{self._attacker.attack.label} returned shape {forged.shape}. It must be {mine.shape}.")
            forged = np.broadcast_to(forged.astype(np.float32), mine.shape)
            if not self._attacker.collude:
                forged = np.stack([_signed(vector, seed) for vector, seed in zip(forged, seeds, strict=True)])
            self._forged.update(zip(keys, forged, strict=True))

    def _inside(self, job: Job, got: Trained) -> Trained:
        if job.sub_dataset not in self._honest or not isfinite(job.threshold):
            return got
        twin, honest = self._honest[job.sub_dataset]
        gap = distance(got.vector, honest.vector)
        if (twin.seed, honest.fingerprint) == (job.seed, got.fingerprint) or not (
            isfinite(gap) and gap * job.threshold
        ):
            return replace(got, vector=honest.vector, poisoned=False)
        return replace(got, vector=honest.vector + (got.vector - honest.vector) * (INSIDE * job.threshold / gap))


def _signed(vector: Floats, seed: int) -> Floats:
    """With private noise the size of rounding, since many attacks would give lone attackers the same vector."""
    noise = np.random.default_rng(seed).standard_normal(len(vector), np.float32)
    return vector + noise * np.float32(1e-6 * (np.abs(vector).mean() + 1e-6))


def _rehearsal(
    rehearse: Rehearse, honest: dict[int, Floats], sub_datasets: list[int], shape: tuple[int, ...], forged: Floats
) -> Floats:
    return rehearse(honest | dict(zip(sub_datasets, np.broadcast_to(forged, shape), strict=True)))
