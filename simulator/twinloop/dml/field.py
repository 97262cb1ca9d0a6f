"""What lies behind `train(jobs)`: the workers, and the attacker among them. The server sees only the updates."""

from collections import defaultdict
from collections.abc import Sequence

from twinloop.backend import Pool
from twinloop.dml.attacker import Conspiracy
from twinloop.dml.jobs import SERVER, Job, Update
from twinloop.dml.worker import Trained, Worker


class Field:
    """Serves one round."""

    def __init__(self, pool: Pool, worker: Worker, conspiracy: Conspiracy) -> None:
        self._pool = pool
        self._worker = worker
        self._conspiracy = conspiracy
        self.poisoned: set[int] = set()
        """The tickets of the poisoned results, for the scoring."""

    def train(self, jobs: Sequence[Job]) -> list[Update]:
        orders = list(zip(jobs, self._conspiracy.orders(jobs), strict=True))
        shares = defaultdict(list)
        for order in orders:
            shares[SERVER if order[0].worker == SERVER else order[0].worker % self._pool.size].append(order)
        own = shares.pop(SERVER, [])
        wait = self._pool.scatter(Worker.train, [(actor, (self._worker, share)) for actor, share in shares.items()])
        replies = [self._worker.train(own) if own else [], *wait()]
        results: dict[int, Trained] = {}
        for share, reply in zip([own, *shares.values()], replies, strict=True):
            results.update((job.ticket, trained) for (job, _), trained in zip(share, reply, strict=True))
        self.poisoned.update(ticket for ticket, trained in results.items() if trained.poisoned)
        return [Update(job, results[job.ticket].vector) for job in jobs]
