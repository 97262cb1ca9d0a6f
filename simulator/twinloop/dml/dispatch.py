"""Getting jobs to the actors that play their workers, unless another run of the sweep has already done them."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from hashlib import sha256
from threading import Lock
from weakref import WeakKeyDictionary

from twinloop.backend import Pool
from twinloop.dml.carpool import Carpool
from twinloop.dml.jobs import SERVER
from twinloop.dml.worker import Order, Trained, Worker
from twinloop.models import Model

SHELF_BYTES = 256_000_000


class Shelf:
    """Recent results. It is the same results that would be trained again, so nothing depends on what it holds."""

    def __init__(self) -> None:
        self._results: OrderedDict[Hashable, Trained] = OrderedDict()
        self._bytes = 0
        self._lock = Lock()

    def get(self, key: Hashable) -> Trained | None:
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
            return self._results.get(key)

    def put(self, key: Hashable, result: Trained) -> None:
        with self._lock:
            if key not in self._results:
                # A view would hold on to the whole reply that it came in.
                self._results[key] = Trained(result.vector.copy(), result.poisoned, result.fingerprint)
                self._bytes += _size(result)
            while self._bytes > SHELF_BYTES:
                self._bytes -= _size(self._results.popitem(last=False)[1])


def _size(result: Trained) -> int:
    return result.vector.nbytes + 1000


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
        keys = self._keys(orders, number, copies) if self._sharing and orders else []
        results = {position: found for position, key in enumerate(keys) if (found := self._shelf.get(key))}
        shares = defaultdict(list)
        for position, (job, _) in enumerate(orders):
            if position not in results:
                shares[self._actor(job.worker)].append(position)
        own = shares.pop(SERVER, [])
        calls = [(actor, (self._worker, [orders[at] for at in share], number)) for actor, share in shares.items()]
        wait = self.pool.scatter(Worker.train, calls)
        replies = [self._worker.train([orders[at] for at in own], number) if own else [], *wait()]
        for share, reply in zip([own, *shares.values()], replies, strict=True):
            for position, result in zip(share, reply, strict=True):
                results[position] = result
                if keys:
                    self._shelf.put(keys[position], result)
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
