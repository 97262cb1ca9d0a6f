"""The allocation of least expected waste. docs/semi-dml.md derives the model."""

from functools import lru_cache
from itertools import combinations
from math import comb, sqrt
from statistics import NormalDist
from threading import Lock

import numpy as np

from twinloop.arrays import Bools
from twinloop.dml.allocators.contract import Allocator
from twinloop.dml.allocators.fixed import Half, LearnOnly
from twinloop.dml.allocators.forecast import Forecast
from twinloop.dml.allocators.packing import fullest

TANGENTS = np.linspace(-2.5, 3, 12)
"""Where the expected waste is bounded by a plane, in standard deviations of budget to spare."""
GAP = 0.02
MOST_NODES = 20
MOST_NEIGHBORS = 256
MOST_JUDGED = 4
SMALL = 8
"""Up to this many sub-datasets, every plan is a neighbor and every neighbor is judged."""

_solver = Lock()


class Ilp(Allocator):
    """Choose what to learn and how much to hold back, for the least expected waste."""

    name = "ilp"

    def learn(self, forecast: Forecast) -> list[int]:
        return np.flatnonzero(_best_plan(forecast)).tolist()


@lru_cache(maxsize=4)
def _best_plan(forecast: Forecast) -> Bools:
    """The program takes the flagged rows to be normal, so its answer and the plans near it are judged without that."""
    rules = _rules_of_thumb(forecast)
    rule: Bools = rules[forecast.least_waste(rules).argmin()]
    plans = np.vstack([_neighbors(solve(forecast, spread(forecast, rule))), rules])
    plans = plans[plans @ forecast.sizes <= forecast.budget]
    bounds = forecast.least_waste(plans)
    order = np.argsort(bounds, kind="stable")[: None if len(rule) <= SMALL else MOST_JUDGED]
    best, least = rule, forecast.waste(rule)
    for plan, bound in zip(plans[order], bounds[order], strict=True):
        if bound < least - 1e-9 and (waste := forecast.waste(plan)) < least:
            best, least = plan, waste
    return best


def solve(forecast: Forecast, sigma: float) -> Bools:
    """The integer program: a binary xᵢ per sub-dataset, 1 to learn it, and no variable per sampled attack.

    The budget to spare on average, d, and the variance v of the flagged rows are linear in x, given a yᵢⱼ for each two
    neighbors that are both left to workers. Waste is convex in (d, √v), and √v is linearized at `sigma`.
    """
    import pulp

    unit = forecast.sizes.mean()
    sizes, chance, sigma = forecast.sizes / unit, forecast.flag_chance, max(sigma / unit, 0.05)
    problem = pulp.LpProblem("allocation", pulp.LpMinimize)
    learn = [problem.add_variable(f"x{i}", 0, 1, "Integer") for i in range(len(sizes))]
    spare, variance, waste = (problem.add_variable(name) for name in ("spare", "variance", "waste"))
    joint = []
    for i, j, covariance in forecast.covariances():
        if covariance > 0:
            both = problem.add_variable(f"y{i}", 0, 1)
            problem += both + learn[i] + learn[j] >= 1
            joint.append((both, 2 * sizes[i] * sizes[j] * covariance))
    own, linear = sizes**2 * chance * (1 - chance), pulp.lpDot
    problem += waste
    problem += linear(forecast.sizes.tolist(), learn) <= forecast.budget
    problem += spare + linear((sizes * (1 - chance)).tolist(), learn) == float(forecast.budget / unit - sizes @ chance)
    problem += variance + linear(own.tolist(), learn) - pulp.lpSum(float(w) * y for y, w in joint) == float(own.sum())
    cost, normal = forecast.relearn_cost, NormalDist()
    for z in TANGENTS:
        slope, height = (1 + cost) * normal.cdf(z) - cost, (1 + cost) * normal.pdf(z)
        problem += waste >= slope * spare + float(height / (2 * sigma)) * variance + float(height * sigma / 2)
    # Limits on the gap and the nodes, never on time, so that results repeat.
    with _solver:
        problem.solve(pulp.HiGHS(msg=False, gapRel=GAP, threads=1, mip_max_nodes=MOST_NODES))
    return np.array([(variable.value() or 0) > 0.5 for variable in learn])


def spread(forecast: Forecast, plan: Bools) -> float:
    """The standard deviation of the flagged rows."""
    rows, chance = forecast.sizes * ~plan, forecast.flag_chance
    joint = sum(2.0 * rows[i] * rows[j] * covariance for i, j, covariance in forecast.covariances())
    return sqrt(max(float((rows * chance) @ (rows * (1 - chance)) + joint), 0))


def _rules_of_thumb(forecast: Forecast) -> Bools:
    """The fixed policies, the fullest plan, and each number of the riskiest that fits."""
    sizes = forecast.sizes
    riskiest = np.argsort(-forecast.flag_chance, kind="stable")
    fitting = np.count_nonzero(sizes[riskiest].cumsum() <= forecast.budget)
    counts = np.unique(np.linspace(0, fitting, MOST_NEIGHBORS).round())
    fixed = [LearnOnly().learn(forecast), Half().learn(forecast), fullest(sizes.tolist(), forecast.budget)]
    return np.vstack([*map(forecast.plan, fixed), np.argsort(riskiest) < counts[:, None]])


def _neighbors(plan: Bools) -> Bools:
    """The plans within as many changes of `plan` as MOST_NEIGHBORS allows."""
    changes: list[tuple[int, ...]] = []
    for radius in range(len(plan) + 1):
        if len(changes) + comb(len(plan), radius) > MOST_NEIGHBORS:
            break
        changes += combinations(range(len(plan)), radius)
    plans = np.tile(plan, (len(changes), 1))
    for row, change in zip(plans, changes, strict=True):
        row[list(change)] ^= True
    return plans
