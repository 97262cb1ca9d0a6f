"""Adaptive thresholds: streaming quantiles that pick a chosen share of a stream, a point at a time."""

from bisect import bisect_left, bisect_right, insort
from collections import deque
from math import exp, inf
from random import Random


class Window:
    """The latest `size` scores of a stream."""

    def __init__(self, size: int, seed: int) -> None:
        self._size = size
        self._arrived: deque[float] = deque()
        self._sorted: list[float] = []
        self._draws = Random(seed)

    def rank(self, score: float) -> float:
        """Add a score, and return the share of the window that is below it.

        Ties, the score itself among them, are broken at random. So in a steady stream the rank is uniform on [0, 1),
        whatever the scores are and however few have arrived.
        """
        if len(self._arrived) == self._size:
            del self._sorted[bisect_left(self._sorted, self._arrived.popleft())]
        self._arrived.append(score)
        insort(self._sorted, score)
        below, through = bisect_left(self._sorted, score), bisect_right(self._sorted, score)
        return (below + self._draws.random() * (through - below)) / len(self._sorted)


class Pacer:
    """Picks the highest scores, `rate` of all points in the long run. A score of −∞ is not a candidate.

    A point is picked if it is in the top `rate` × (1 + debt) of the window, where the debt is the picks that are
    overdue, in windows' worth; exp(debt) takes over above 0. The window follows a change of level. The debt makes up
    for a trend, which no window can follow.
    """

    def __init__(self, rate: float, window: int, seed: int) -> None:
        self._rate, self._worth = rate, max(rate * window, 1)
        self._window = Window(window, seed)
        self._debt = 0.0

    def picks(self, score: float) -> bool:
        top = self._rate * (exp(self._debt) if self._debt > 0 else 1 + self._debt)
        picked = self._window.rank(score) >= 1 - top and score > -inf
        # A long stretch with no candidate earns no long burst of picks after it.
        if score > -inf or self._debt < 1:
            self._debt += (self._rate - picked) / self._worth
        return picked


class Quota:
    """Picks the highest scores, exactly `count` of a stream whose `length` is known.

    A point is picked if it is in the top (picks left / points left) of the window. A score of −∞ is picked only when
    every point that is left must be.
    """

    def __init__(self, count: int, length: int, window: int, seed: int) -> None:
        self._count, self._length = count, length
        self._window = Window(window, seed)

    def picks(self, score: float) -> bool:
        rank = self._window.rank(score)
        picked = self._count >= self._length or (rank >= 1 - self._count / self._length and score > -inf)
        self._count -= picked
        self._length -= 1
        return picked
