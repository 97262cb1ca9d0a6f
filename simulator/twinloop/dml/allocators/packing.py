"""Fitting sub-datasets into a budget of rows."""

from collections.abc import Iterable, Sequence

from twinloop.arrays import Ints

EXACT_ITEMS = 32


def first_fit(order: Iterable[int], sizes: Ints, capacity: int) -> list[int]:
    chosen = []
    for item in order:
        if sizes[item] <= capacity:
            chosen.append(int(item))
            capacity -= int(sizes[item])
    return chosen


def reachable(sizes: Iterable[int], capacity: int) -> list[int]:
    """For each prefix of `sizes`, a number whose bit k says whether some subset of it sums to k ≤ `capacity`."""
    sums, mask = [1], (2 << capacity) - 1
    for size in sizes:
        sums.append((sums[-1] | sums[-1] << size) & mask)
    return sums


def fullest(sizes: Sequence[int], capacity: int) -> list[int]:
    """The positions of the subset with the largest sum within `capacity`. Exact up to EXACT_ITEMS items.

    With more, the first items are taken or left so as to leave room for about half of the last ones, whose sums then
    lie close enough together.
    """
    head, chosen = max(len(sizes) - EXACT_ITEMS, 0), []
    room = sum(sizes[head:]) // 2
    for position in range(head):
        if sizes[position] <= capacity - room:
            chosen.append(position)
            capacity -= sizes[position]
    sums = reachable(sizes[head:], capacity)
    total = sums[-1].bit_length() - 1
    for position in reversed(range(head, len(sizes))):
        if not sums[position - head] >> total & 1:
            chosen.append(position)
            total -= sizes[position]
    return sorted(chosen)
