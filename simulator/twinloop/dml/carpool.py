"""Sending work that can wait along with the next call to the same actor.

A call costs about a millisecond and a copy of the weights, and a round's scoring has the same weights as the next
round's training.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from twinloop.backend import Pool

Calls = Sequence[tuple[int, Sequence[Any]]]


class Carpool:
    def __init__(self, pool: Pool) -> None:
        self.size = pool.size
        self._pool = pool
        self._next = _Trip(pool)

    def later[T](self, function: Callable[..., T], calls: Calls) -> Callable[[], list[T]]:
        """Like `scatter`, but it starts with the next `scatter`, or when its results are asked for."""
        if self._next.has_left:
            self._next = _Trip(self._pool)
        trip, seats = self._next, [self._next.board(actor, function, arguments) for actor, arguments in calls]

        def wait() -> list[T]:
            trip.arrive()
            return [seat[0] for seat in seats]

        return wait

    def scatter[T](self, function: Callable[..., T], calls: Calls) -> Callable[[], list[T]]:
        wait = self.later(function, calls)
        self._next.leave()
        return wait


class _Trip:
    """It lets go of each result on arrival, so that a score that is read late does not keep a round's updates alive."""

    def __init__(self, pool: Pool) -> None:
        self.has_left = False
        self._pool = pool
        self._errands: dict[int, list[tuple[Callable[..., Any], Sequence[Any]]]] = defaultdict(list)
        self._seats: dict[int, list[list[Any]]] = defaultdict(list)
        self._wait: Callable[[], list[list[Any]]] = list

    def board(self, actor: int, function: Callable[..., Any], arguments: Sequence[Any]) -> list[Any]:
        self._errands[actor].append((function, arguments))
        self._seats[actor].append([])
        return self._seats[actor][-1]

    def leave(self) -> None:
        if not self.has_left:
            self._wait = self._pool.scatter(_in_turn, [(actor, [errands]) for actor, errands in self._errands.items()])
            self.has_left, self._errands = True, {}

    def arrive(self) -> None:
        self.leave()
        for seats, results in zip(self._seats.values(), self._wait(), strict=True):
            for seat, result in zip(seats, results, strict=True):
                seat.append(result)
        self._seats, self._wait = {}, list


def _in_turn(errands: Sequence[tuple[Callable[..., Any], Sequence[Any]]]) -> list[Any]:
    return [function(*arguments) for function, arguments in errands]
