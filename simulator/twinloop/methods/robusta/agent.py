"""Robusta's agent: Q-learning over which score picks the next features.

The state is the benign and the adversarial accuracy. The plain reward is their weighted sum, the value, when the
episode ends. The shaping adds the value's change at each step, counted from 0, so the shaped return is twice the
plain one and ranks policies as it does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.backend import Backend, Shared
from twinloop.methods.robusta.judge import FINALISTS, Judge, Mark, Subset, best, subset
from twinloop.streams import stream

START = Mark(0.0, 0.0, 0.0)
CELLS = 20
"""Each accuracy is cut into so many ranges, for the table of Q values."""
WAVE = 4
"""Episodes that are played side by side, under one table."""
NOISE = 0.01
"""How far below the floor an episode's first features may fall. Features often pay only in company."""
DISCOUNT = 0.9
LEAST_EXPLORATION = 0.1


@dataclass(frozen=True)
class Game:
    rankings: Sequence[Ints]
    """For each action, the features from best to worst."""
    stride: int
    patience: int
    most: int
    floor: float = 0.0
    """The value of the constant classifier."""


@dataclass(frozen=True)
class Step:
    before: Mark
    action: int
    after: Mark
    is_last: bool

    @property
    def plain_reward(self) -> float:
        return self.after.value if self.is_last else 0.0

    @property
    def reward(self) -> float:
        return self.plain_reward + self.after.value - self.before.value


@dataclass(frozen=True)
class Episode:
    chosen: Subset
    steps: list[Step]
    marks: dict[Subset, Mark]
    """Of every subset that it tried."""


def cell(mark: Mark) -> int:
    return min(int(mark.benign * CELLS), CELLS - 1) * CELLS + min(int(mark.adversarial * CELLS), CELLS - 1)


def play(
    game: Game,
    judge: Shared[Judge],
    known: dict[Subset, Mark],
    gains: Floats,
    exploration: float,
    rng: np.random.Generator,
    only: int | None = None,
) -> Episode:
    """One episode. An action that does not raise the value is undone, and its features are not offered again.

    If every action is undone, the episode ends on the least harmful, so that a subset is never empty.
    `only` is the one action to take throughout.
    """
    unused = np.ones(len(game.rankings[0]), bool)
    chosen: Subset = ()
    state, failures, is_last = START, 0, False
    steps: list[Step] = []
    marks: dict[Subset, Mark] = {}
    while not is_last:
        preference, explores = rng.permutation(len(game.rankings)), rng.random() < exploration
        action = int(preference[0 if explores else gains[cell(state), preference].argmax()]) if only is None else only
        ranking = game.rankings[action]
        taken = ranking[unused[ranking]][: min(game.stride, game.most - len(chosen))]
        unused[taken] = False
        before, tried = state, subset([*chosen, *taken])
        marks[tried] = mark = known.get(tried) or judge.get().mark(tried)
        if mark.value > (state.value if chosen else game.floor - NOISE):
            chosen, state, failures = tried, mark, 0
        else:
            failures += 1
        is_last = failures == game.patience or len(chosen) == game.most or not unused.any()
        if is_last and not chosen:
            state = marks[chosen := best(marks, marks)]
        steps.append(Step(before, action, state, is_last))
    return Episode(chosen, steps, marks)


def learn(steps: Sequence[Step], actions: int) -> Floats:
    """(cells, actions) gains, by Q-learning updates over all the steps so far until they settle.

    Q(s, a) = value(s) + gain[cell(s), a]. The first term is the reward for stopping at s, which is known, and would
    otherwise vary more within a cell than the actions do. Only the gains are discounted, so that a step that
    achieves nothing has a cost, but ending early earns nothing.
    """
    slot = np.array([cell(step.before) * actions + step.action for step in steps])
    following = np.array([cell(step.after) for step in steps])
    goes_on = np.array([not step.is_last for step in steps])
    settled = np.array([step.reward + step.after.value * (not step.is_last) - step.before.value for step in steps])
    gains: Floats = np.zeros((CELLS**2, actions))
    visits = np.maximum(np.bincount(slot, minlength=gains.size), 1)
    for _ in range(60):
        targets = settled + goes_on * DISCOUNT * gains.max(axis=1)[following]
        gains = (np.bincount(slot, targets, gains.size) / visits).reshape(gains.shape)
    return gains


def run_agent(
    backend: Backend,
    game: Game,
    judge: Shared[Judge],
    marks: dict[Subset, Mark],
    count: int,
    seed: int,
    *,
    learns: bool,
    progress: Callable[[float], None],
) -> list[Episode]:
    """Play `count` episodes as tasks, and add their marks to `marks`.

    The opening episodes keep to one action each: random ones would never find that a single score is best. After
    them the share of random actions falls to a tenth. An agent that never learns has the same opening, then keeps
    to random actions.
    """
    episodes: list[Episode] = []
    gains: Floats = np.zeros((CELLS**2, len(game.rankings)))
    opening = min(len(game.rankings), count // 2)
    for first in range(0, count, WAVE):
        exploration = max(1 - 1.5 * first / count, LEAST_EXPLORATION) if learns else 1.0
        calls = [
            (game, judge, marks, gains, exploration, stream(seed, "episode", at), at if at < opening else None)
            for at in range(first, min(first + WAVE, count))
        ]
        for episode in backend.map(play, calls):
            episodes.append(episode)
            marks |= episode.marks
        if learns:
            gains = learn([step for episode in episodes for step in episode.steps], len(game.rankings))
        progress(len(episodes) / count)
    return episodes


def finalists(episodes: Sequence[Episode], marks: dict[Subset, Mark]) -> list[Subset]:
    """The best distinct subsets that the episodes ended on."""
    distinct = dict.fromkeys(episode.chosen for episode in episodes)
    return sorted(distinct, key=lambda chosen: -marks[chosen].value)[:FINALISTS]
