"""From training rows to each method's subset. No test row comes here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinloop.arrays import Floats
from twinloop.backend import Backend, Shared
from twinloop.methods.robusta import scores
from twinloop.methods.robusta.agent import Episode, Game, run_agent
from twinloop.methods.robusta.concrete import concrete
from twinloop.methods.robusta.examples import Examples
from twinloop.methods.robusta.judge import Fold, Judge, Mark, Subset, best, subset
from twinloop.methods.robusta.lasso import lasso, stable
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
    (judge, vulnerability), *benign = backend.map(
        _call, [(_prepare, examples, settings, seed), *((_fit, f, examples, seed) for f in scores.BENIGN.values())]
    )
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
    subsets = {name: best(marks, [episode.chosen for episode in played]) for name, played in episodes.items()}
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


def _call(function: Callable[..., Any], *arguments: object) -> Any:
    return function(*arguments)


def _fit(function: Callable[..., Any], examples: Shared[Examples], *arguments: object) -> Any:
    return function(examples.get().x[:SCORING_ROWS], examples.get().y[:SCORING_ROWS], *arguments)


def _prepare(examples: Shared[Examples], settings: Settings, seed: int) -> tuple[Judge, Floats]:
    """Attack each fold's validation rows on its own surrogate. Returns the judge, and each feature's mean |IG|."""
    x, y, classes = examples.get().x, examples.get().y, examples.get().classes
    folds, attributions, cuts = [], [], examples.get().cuts
    for number, (fit, held) in enumerate(cuts[-1:] if len(cuts[-1][1]) >= VALIDATION_ROWS else cuts):
        fit, held = np.sort(fit), np.sort(held)[:VALIDATION_ROWS]
        surrogate = settings.model.like(len(y), len(fit)).train(
            x[fit], y[fit], classes, derive(seed, "surrogate", number)
        )
        attacked = settings.perturb(surrogate, x[held], y[held], derive(seed, "validation", number))
        attributions.append(scores.integrated_gradients(surrogate, x[held], attacked, y[held]))
        folds.append(Fold(x[fit].T.copy(), y[fit], x[held].T.copy(), attacked.T.copy(), y[held]))
    judge = Judge(folds, classes, settings, len(y), derive(seed, "judge"))
    return judge, np.abs(np.vstack(attributions)).mean(axis=0)
