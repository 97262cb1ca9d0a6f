"""One round's results under `traced`, and what they say about each worker. Proof convicts; all else only suspects."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache

import numpy as np

from twinloop.dml.jobs import SERVER, Purpose, Update
from twinloop.dml.round import Request, Round
from twinloop.dml.threshold import distance, same_bits

ROUNDING = 1e-3
"""The least tolerance across fingerprints, as a share of the update's length. Full batches have no seed noise."""


class Evidence:
    def __init__(self, round_: Round, tolerance: Callable[[], float]) -> None:
        self._round = round_
        self._tolerance = cache(tolerance)
        self.results: dict[int, dict[int, Update]] = defaultdict(dict)
        """By sub-dataset and worker."""
        self.proofs: dict[int, Update] = {}
        """The server's own results."""
        self.absent: set[int] = set()
        self.convicted = set(round_.memory.get("convicted", ()))
        self._earlier_suspects = set(round_.memory.get("suspected", ()))
        self.suspected = set(self._earlier_suspects)
        self._rulings: dict[int, tuple[set[int], set[int]]] = {}
        """By sub-dataset, the workers that were found right, and wrong."""
        self.votes: dict[int, float] = {}
        """By sub-dataset that a vote settled, the winning camp's share of it. 0 for a tie."""
        self.unlike = len({round_.fingerprint(worker) for worker in range(SERVER, round_.count)}) > 1

    def good(self, workers: Iterable[int]) -> list[int]:
        """Those in good standing that answer."""
        return [w for w in workers if w not in self.convicted and w not in self.suspected and w not in self.absent]

    def ask(self, asks: Iterable[tuple[int, int, Purpose]]) -> None:
        """Each (worker, sub-dataset, purpose), with the sub-dataset's one seed. No worker is asked the same twice."""
        requests = [
            Request(worker, key, self._round.training_seed(key), purpose)
            for worker, key, purpose in asks
            if worker not in self.results[key] and worker not in self.convicted and worker not in self.absent
        ]
        for update in self._round.train(requests, self._tolerance() if self.unlike else 0.0):
            worker, key = update.job.worker, update.job.sub_dataset
            if update.vector is None:
                self.absent.add(worker)
            elif worker == SERVER:
                self.proofs[key] = update
            else:
                self.results[key][worker] = update

    def agree(self, first: Update, second: Update) -> bool:
        assert first.vector is not None
        assert second.vector is not None
        if first.fingerprint == second.fingerprint:
            return same_bits(first.vector, second.vector)
        if not np.isfinite(first.vector).all() and not np.isfinite(second.vector).all():
            return True
        length = min(float(np.linalg.norm(first.vector)), float(np.linalg.norm(second.vector)))
        gap = distance(first.vector, second.vector)
        return bool(np.isfinite(gap)) and (gap <= ROUNDING * length or gap <= self._tolerance())

    def rule(self, key: int, voices: Mapping[int, int] | None = None) -> set[int]:
        """Judge all who trained this sub-dataset, by the server's result or else by plurality, and return the losers.

        `voices` gives a worker more than one vote. A new ruling on a sub-dataset replaces the last.
        """
        results = self.results[key]
        if proof := self.proofs.get(key):
            right = {worker for worker, update in results.items() if self.agree(proof, update)}
            self.convicted |= {w for w in results.keys() - right if results[w].fingerprint == proof.fingerprint}
            self.votes.pop(key, None)
        else:
            right = self._plurality(key, voices or {})
        self._rulings[key] = right, results.keys() - right
        cleared, blamed = (set[int]().union(*sides) for sides in zip(*self._rulings.values(), strict=True))
        self.suspected = ((self._earlier_suspects - cleared) | blamed) - self.convicted
        return self._rulings[key][1]

    def _plurality(self, key: int, voices: Mapping[int, int]) -> set[int]:
        results, camps = self.results[key], list[list[int]]()
        for worker in sorted(results.keys() - self.convicted):
            if camp := next((camp for camp in camps if self.agree(results[camp[0]], results[worker])), None):
                camp.append(worker)
            else:
                camps.append([worker])
        votes = [sum(voices.get(worker, 1) for worker in camp) for camp in camps]
        is_tied = votes.count(max(votes)) > 1
        self.votes[key] = 0 if is_tied else max(votes) / sum(votes)
        return set() if is_tied else set(camps[votes.index(max(votes))])

    def testimony(self, key: int) -> list[Update]:
        """This sub-dataset's results from workers in good standing."""
        return [self.results[key][worker] for worker in self.good(self.results[key])]

    def is_disputed(self, key: int) -> bool:
        testimony = self.testimony(key)
        return key not in self.proofs and not all(self.agree(testimony[0], other) for other in testimony[1:])

    def accepted(self, key: int) -> list[Update]:
        """The server's result, or two from workers in good standing that none such contradicts. Never one worker's."""
        if key in self.proofs:
            return [self.proofs[key]]
        testimony = self.testimony(key)
        return testimony[:2] if len(testimony) > 1 and not self.is_disputed(key) else []
