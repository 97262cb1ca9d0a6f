"""Getting jobs to the actors that play their workers, unless another run of the sweep has already done them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import chain
from weakref import WeakKeyDictionary

from twinloop.backend import Pool
from twinloop.dml.carpool import Carpool
from twinloop.dml.jobs import SERVER
from twinloop.dml.shelf import Shelf
from twinloop.dml.worker import Order, Trained, Worker
from twinloop.models import Model

_shelves: WeakKeyDictionary[Pool, Shelf] = WeakKeyDictionary()


class Dispatch:
    """Serves one stretch of a run. Runs with the same `sharing` key have the same rows, model and training."""

    def __init__(self, pool: Pool, worker: Worker, sharing: str | None) -> None:
        self.pool = Carpool(pool)
        self._worker = worker
        self._sharing = sharing
        self._shelf = _shelves.setdefault(pool, Shelf())

    def fingerprint(self, worker: int) -> str:
        return self._worker.model.fingerprint() if worker == SERVER else self._fingerprints[self._actor(worker)]

    @cached_property
    def _fingerprints(self) -> list[str]:
        return self.pool.scatter(_fingerprint, [(actor, [self._worker.model]) for actor in range(self.pool.size)])()

    def _actor(self, worker: int) -> int:
        return SERVER if worker == SERVER else worker % self.pool.size

    def train(self, orders: Sequence[Order], number: int, copies: Counter[Hashable]) -> list[Trained]:
        """`copies` counts this round's trainings, so that twins never share one: comparing them is the experiment."""
        if not (self._sharing and orders):
            return self._send(orders, number)
        keys = self._keys(orders, number, copies)
        return self._shelf.fetch(keys, lambda missing: self._send([orders[at] for at in missing], number))

    def _send(self, orders: Sequence[Order], number: int) -> list[Trained]:
        shares = defaultdict(list)
        for position, (job, _) in enumerate(orders):
            shares[self._actor(job.worker)].append(position)
        own = shares.pop(SERVER, [])
        calls = [(actor, (self._worker, [orders[at] for at in share], number)) for actor, share in shares.items()]
        wait = self.pool.scatter(Worker.train, calls)
        replies = [self._worker.train([orders[at] for at in own], number) if own else [], *wait()]
        results = dict(zip(chain(own, *shares.values()), chain(*replies), strict=True))
        return [results[position] for position in range(len(orders))]

    def _keys(self, orders: Sequence[Order], number: int, copies: Counter[Hashable]) -> list[Hashable]:
        start = sha256(orders[0][0].start.data).digest()
        attack = next((poison.attack.model_dump_json() for _, poison in orders if poison), None)
        keys: list[Hashable] = []
        for job, poison in orders:
            orders_key = (attack, poison.data_seed, poison.training_seed) if poison else None
            key = (self._sharing, number, start, self._actor(job.worker), job.sub_dataset, job.seed, orders_key)
            keys.append((key, copies[key]))
            copies[key] += 1
        return keys


def _fingerprint(model: Model) -> str:
    return model.fingerprint()
