"""How many loops to form. The paper claims such a model but gives no formula, so this one is ours.

A loop raises an alarm when it is partly compromised, and hides the attack when it is wholly captured.
"""

from collections.abc import Sequence
from math import comb, prod

import numpy as np


def found_at_rate(sizes: Sequence[int], rate: float) -> float:
    """The chance that no loop is wholly captured, if each worker is compromised with chance `rate`: Π(1 − pˢ)."""
    return prod(1 - rate**size for size in sizes)


def found_with_count(sizes: Sequence[int], attackers: int) -> float:
    """The same for m attackers placed at random: Σ aₖ·C(T − k, m − k) / C(T, m), where Σ aₖzᵏ = Π(1 − zˢ).

    That is inclusion and exclusion over the captured loops. Its terms cancel, so it is done in whole numbers.
    """
    workers, signs = sum(sizes), np.array([1] + [0] * attackers, object)
    for size in sizes:
        signs[size:] = signs[size:] - signs[: max(len(signs) - size, 0)]
    ways: int = sum(sign * comb(workers - held, attackers - held) for held, sign in enumerate(signs) if sign)
    return ways / comb(workers, attackers)


def loop_cost(size: int, rate: float, miss_cost: float) -> float:
    """s·[(1 − pˢ − (1 − p)ˢ) + λ·pˢ]: an alarm puts s sub-datasets in doubt, and a miss costs λ for each."""
    return size * (1 - rate**size - (1 - rate) ** size + miss_cost * rate**size)


def best_loops(workers: int, rate: float, miss_cost: float) -> int:
    """The cheapest number of near-equal loops, from 1 to T/2; the fewest on a tie."""

    def cost(loops: int) -> float:
        size, larger = divmod(workers, loops)
        total = larger * loop_cost(size + 1, rate, miss_cost) + (loops - larger) * loop_cost(size, rate, miss_cost)
        return round(total / workers, 12)

    return min(range(1, workers // 2 + 1), key=cost)
