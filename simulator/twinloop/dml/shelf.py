"""Trainings that the runs of a sweep have in common. Each would give the same bits again, so no result changes."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from threading import Condition

from twinloop.dml.worker import Trained

SHELF_BYTES = 256_000_000


class Shelf:
    def __init__(self) -> None:
        self._results: OrderedDict[Hashable, Trained] = OrderedDict()
        self._bytes = 0
        self._under_way: set[Hashable] = set()
        self._changed = Condition()

    def fetch(self, keys: Sequence[Hashable], train: Callable[[list[int]], list[Trained]]) -> list[Trained]:
        """A result for each key. `train` gets the positions of those that nobody has done or is doing.

        A run waits for others only while it owes nothing itself, so none can wait for the other.
        """
        found: dict[int, Trained] = {}
        while len(found) < len(keys):
            with self._changed:
                for position, key in enumerate(keys):
                    if position not in found and key in self._results:
                        self._results.move_to_end(key)
                        found[position] = self._results[key]
                mine = [at for at, key in enumerate(keys) if at not in found and key not in self._under_way]
                self._under_way.update(keys[at] for at in mine)
                if not mine:
                    self._changed.wait(None if len(found) < len(keys) else 0)
                    continue
            try:
                found.update(zip(mine, train(mine), strict=True))
            finally:
                with self._changed:
                    self._under_way.difference_update(keys[at] for at in mine)
                    self._changed.notify_all()
                    for position in found.keys() & mine:
                        self._keep(keys[position], found[position])
        return [found[position] for position in range(len(keys))]

    def _keep(self, key: Hashable, result: Trained) -> None:
        # A view would hold on to the whole reply that it came in.
        self._results[key] = replace(result, vector=result.vector.copy())
        self._bytes += _size(result)
        while self._bytes > SHELF_BYTES:
            self._bytes -= _size(self._results.popitem(last=False)[1])


def _size(result: Trained) -> int:
    return result.vector.nbytes + 1000
