"""The waste to expect of a round of cross-learning, for a choice of sub-datasets to learn. See docs/semi-dml.md.

A world says which workers are compromised. A sub-dataset is flagged where exactly one of its holders is, so flags on
neighbors are dependent.
"""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np

from twinloop.arrays import Bools, Floats, Ints
from twinloop.dml.allocators.packing import fullest, reachable
from twinloop.streams import stream

EVERY_WORLD_UP_TO = 10
"""Workers. Beyond that, worlds are sampled."""


@dataclass(frozen=True, eq=False)
class Forecast:
    holders: Ints
    """(n, 2) each sub-dataset's workers, in the order of a walk around each loop."""
    sizes: Ints
    risk: Floats
    """(T,) the chance that each worker is compromised."""
    budget: int
    relearn_cap: int
    groups: Ints | None = None
    """(n,) each one's loop, if an alarm sends back the whole loop."""
    habit: Floats | float = 0.0
    """(n,) how often each was flagged in earlier rounds."""
    trust: Floats | float = 0.0
    """(n,) the chance that it follows its habit, and not the world."""
    samples: int = 2048
    seed: int = 0

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Forecast) and self._digest == other._digest

    @cached_property
    def _digest(self) -> bytes:
        settings = [np.asarray(getattr(self, name)).tolist() for name in self.__dataclass_fields__]
        return sha256(repr(settings).encode()).digest()

    @cached_property
    def flag_chance(self) -> Floats:
        first, second = self.risk[self.holders.T]
        chance: Floats = (1 - self.trust) * (first + second - 2 * first * second) + self.trust * self.habit
        return chance

    def covariances(self) -> list[tuple[int, int, float]]:
        """(i, j, covariance of their flags) for each sub-dataset i = (u, v) and its successor j = (v, w)."""
        successor = {first: position for position, (first, _) in enumerate(self.holders.tolist())}
        p, free, found = self.risk, np.broadcast_to(1 - self.trust, len(self.sizes)), []
        for i, (u, v) in enumerate(self.holders.tolist()):
            if (j := successor.get(v)) is not None:
                chance, w = p[u] + p[v] - 2 * p[u] * p[v], self.holders[j, 1]
                # In a loop of two, the flags are equal, and each is the other's successor.
                shared = chance * (1 - chance) / 2 if w == u else p[v] * (1 - p[v]) * (1 - 2 * p[u]) * (1 - 2 * p[w])
                found.append((i, j, float(shared * free[i] * free[j])))
        return found

    @cached_property
    def _worlds(self) -> tuple[Bools, Floats, Floats]:
        """Each world's flags, its chance, and the trainings that one flag costs the workers."""
        count, rng = len(self.risk), stream(self.seed, "forecast")
        if count <= EVERY_WORLD_UP_TO and not np.any(self.trust):
            bad = np.arange(2**count)[:, None] >> np.arange(count) & 1 == 1
            chances = np.where(bad, self.risk, 1 - self.risk).prod(axis=1)
        else:
            # Latin hypercube: each worker is compromised in just its share of the worlds.
            strata = (np.arange(self.samples, dtype=np.float32) + 0.5) / self.samples
            bad = self.risk > rng.permuted(np.tile(strata, (count, 1)), axis=1).T
            chances = np.full(self.samples, 1 / self.samples)
        flags = bad[:, self.holders[:, 0]] ^ bad[:, self.holders[:, 1]]
        if np.any(self.trust):
            draws = rng.random(flags.shape, np.float32)
            flags = np.where(draws < self.trust, draws < self.trust * self.habit, flags)
        # A new pair leaves out the last one, which was mixed. With under four workers it cannot.
        held, skipped = bad.sum(axis=1), int(count >= 4)
        others = count - 2 * skipped
        mixed = (2 * (held - skipped) * (count - held - skipped) / (others * (others - 1))).clip(0, 1)
        return flags, chances, 2 * (mixed[:, None] ** np.arange(self.relearn_cap)).sum(axis=1)

    @property
    def relearn_cost(self) -> float:
        """The mean trainings by workers for a flag that the server does not verify."""
        _, chances, costs = self._worlds
        return float(chances @ costs)

    def _doubted(self, plan: Bools) -> Bools:
        doubted = self._worlds[0] & ~plan
        if self.groups is not None:
            starts = np.flatnonzero(np.diff(self.groups, prepend=-1))
            alarms = np.logical_or.reduceat(doubted, starts, axis=1)
            doubted = alarms.repeat(np.diff(starts, append=len(plan)), axis=1) & ~plan
        return doubted

    def waste(self, plan: Bools) -> float:
        """Expected rows wasted if the sub-datasets in `plan` are learned: (V − K) + c·(F − K), where V is held back,
        F is in doubt, K is the most of F that fits in V, and c is the trainings per relearned sub-dataset."""
        doubted, left = self._doubted(plan), self.budget - int(self.sizes @ plan)
        rows = doubted @ self.sizes
        verified, known = rows.copy(), {}
        for world in np.flatnonzero(rows > left).tolist():
            if (sizes := tuple(self.sizes[doubted[world]].tolist())) not in known:
                known[sizes] = sum([sizes[position] for position in fullest(sizes, left)])
            verified[world] = known[sizes]
        return float(self._mean_waste(rows, verified, left))

    def least_waste(self, plans: Bools) -> Floats:
        """A quick lower bound on `waste` for each of (plans, n), as if any sub-datasets could be the verified ones."""
        left = self.budget - plans @ self.sizes
        sums = reachable(self.sizes.tolist(), self.budget)[-1]
        usable = np.array([(sums & (2 << rows) - 1).bit_length() - 1 for rows in left.tolist()])
        if self.groups is None:
            rows = (~plans * self.sizes.astype(float)) @ self._worlds[0].T
        else:
            rows = np.array([self._doubted(plan) @ self.sizes for plan in plans])
        return self._mean_waste(rows, np.minimum(rows, usable[:, None]), left)

    def _mean_waste(self, rows: Floats | Ints, verified: Floats | Ints, left: Ints | int) -> Floats:
        _, chances, costs = self._worlds
        waste: Floats = left - verified @ chances + (rows - verified) @ (chances * costs)
        return waste

    def plan(self, positions: list[int] | Ints) -> Bools:
        return np.isin(np.arange(len(self.sizes)), positions)
