"""From training rows to each method's subset. No test row comes here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.backend import Backend, Shared
from twinloop.methods.robusta import scores
from twinloop.methods.robusta.agent import Episode, Game, finalists, run_agent
from twinloop.methods.robusta.concrete import concrete
from twinloop.methods.robusta.examples import Examples
from twinloop.methods.robusta.judge import Fold, Judge, Mark, Subset, best_in_full, subset
from twinloop.methods.robusta.lasso import lasso, stable
from twinloop.methods.robusta.learners import Learner
from twinloop.methods.robusta.refinement import refine
from twinloop.methods.robusta.settings import Settings
from twinloop.streams import derive

VALIDATION_ROWS = 4000
"""Per fold. With so many, one fold is enough."""
SCORING_ROWS = 12_000
"""The most rows that a score or a baseline is fitted on."""
BASELINES = {"concrete": concrete, "stable": stable, "lasso": lasso}


@dataclass(frozen=True)
class Selection:
    subsets: dict[str, Subset]
    """By method."""
    scores: dict[str, Floats]
    """The three benign scores, and `ig`."""
    episodes: dict[str, list[Episode]]
    """By agent."""
    marks: dict[Subset, Mark]
    """Every subset that the agents tried, as the proxy judged it."""


def select(
    backend: Backend,
    examples: Shared[Examples],
    settings: Settings,
    methods: Sequence[str],
    seed: int,
    progress: Callable[[float], None] = lambda share: None,
) -> Selection:
    """The agent always runs, since its subset sets the size of the baselines'."""
    judge, vulnerability = _judge(backend, examples, settings, seed)
    progress(0.05)
    benign = backend.map(_fit, [(score, examples, seed) for score in scores.BENIGN.values()])
    by_name = dict(zip(scores.BENIGN, benign, strict=True))
    rankings = scores.rankings(by_name, vulnerability)
    width, search = len(vulnerability), settings.search
    game = Game(
        list(rankings.values()), search.stride(width), search.patience, settings.max_features or width, judge.floor
    )
    shared = backend.share(judge)

    def stage(begin: float, end: float) -> Callable[[float], None]:
        return lambda share: progress(begin + share * (end - begin))

    marks: dict[Subset, Mark] = {}
    episodes = {
        name: run_agent(backend, game, shared, marks, search.episodes, seed, learns=name == "robusta", progress=told)
        for name, told in (("robusta", stage(0.1, 0.3)), ("random-agent", stage(0.3, 0.5)))
        if name in ("robusta", *methods)
    }
    subsets = {name: best_in_full(backend, shared, finalists(played, marks)) for name, played in episodes.items()}
    size = len(start := subsets["robusta"])
    if "refined" in methods:
        stricter = backend.share(replace(judge, white_box_weight=search.white_box_weight))
        subsets["refined"] = refine(
            backend, stricter, start, trials=search.trials, most=game.most, seed=seed, progress=stage(0.5, 0.9)
        )
    fitted = [name for name in BASELINES if name in methods]
    found = backend.map(_fit, [(BASELINES[name], examples, size, seed) for name in fitted])
    subsets |= dict(zip(fitted, map(subset, found), strict=True))
    subsets |= {name: subset(ranking[:size]) for name, ranking in rankings.items()}
    subsets |= {"all-features": subset(range(width)), "constant": ()}
    return Selection({name: subsets[name] for name in methods}, by_name | {"ig": vulnerability}, episodes, marks)


def _fit(function: Callable[..., Any], examples: Shared[Examples], *arguments: object) -> Any:
    return function(examples.get().x[:SCORING_ROWS], examples.get().y[:SCORING_ROWS], *arguments)


def _judge(backend: Backend, examples: Shared[Examples], settings: Settings, seed: int) -> tuple[Judge, Floats]:
    """Attack each fold's validation rows on surrogates of its own. Returns the judge, and each feature's mean |IG|."""
    known = examples.get()
    folds, attributions = [], []
    for number, (fit, held) in enumerate(known.cuts[-1:] if len(known.cuts[-1][1]) >= VALIDATION_ROWS else known.cuts):
        fit, held = np.sort(fit), np.sort(held)[:VALIDATION_ROWS]
        learners = settings.model.like(len(known.y), len(fit)).surrogates()[: len(held)]
        calls = [
            (examples, fit, part, learner, settings, derive(seed, "surrogate", number, position))
            for position, (learner, part) in enumerate(zip(learners, np.array_split(held, len(learners)), strict=True))
        ]
        attacked, attribution = map(np.vstack, zip(*backend.map(_attack, calls), strict=True))
        attributions.append(attribution)
        folds.append(
            Fold(known.x[fit].T.copy(), known.y[fit], known.x[held].T.copy(), attacked.T.copy(), known.y[held])
        )
    judge = Judge(folds, known.classes, settings, len(known.y), derive(seed, "judge"))
    return judge, np.abs(np.vstack(attributions)).mean(axis=0)


def _attack(
    examples: Shared[Examples], fit: Ints, held: Ints, learner: Learner, settings: Settings, seed: int
) -> tuple[Floats, Floats]:
    """The `held` rows after an attack on a surrogate that learned from the `fit` rows, and their IG."""
    x, y = examples.get().x, examples.get().y
    surrogate = learner.train(x[fit], y[fit], examples.get().classes, seed)
    attacked = settings.perturb(surrogate, x[held], y[held], seed)
    return attacked, scores.integrated_gradients(surrogate, x[held], attacked, y[held])
