"""The loss of each action for each class, row by row, and the choices that follow from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinloop.arrays import Bools, Floats, Ints
from twinloop.data.dataset import Table, class_index
from twinloop.errors import InputError, brief, suggest
from twinloop.methods.decision.settings import OTHERS, Loss, Objective, Rules
from twinloop.methods.trained import spelling


@dataclass(frozen=True, eq=False)
class Stakes:
    """The losses of some rows."""

    by_objective: Floats
    """(objectives, rows, actions, classes), with 1 in place of rows if no loss varies by row."""
    weights: Floats

    @property
    def losses(self) -> Floats:
        """(rows or 1, actions, classes): the weighted sum of the objectives."""
        return np.tensordot(self.weights, self.by_objective, 1)

    def expected(self, probabilities: Floats) -> Floats:
        """(rows, actions): Σ_c L(a, c) Pr(c)."""
        return _expectation(self.losses, probabilities)

    def expected_by_objective(self, probabilities: Floats) -> Floats:
        """(objectives, rows, actions)"""
        return _expectation(self.by_objective, probabilities)

    def pareto(self, probabilities: Floats) -> Bools:
        """(rows, actions): those that no other action matches in every objective and beats in one."""
        each = self.expected_by_objective(probabilities)
        rival, own = each[..., :, None], each[..., None, :]
        beats = np.all(rival <= own, axis=0) & np.any(rival < own, axis=0)
        return ~np.asarray(np.any(beats, axis=1))

    def incurred(self, y: Ints) -> Floats:
        """(rows, actions): what each action costs, given the true classes."""
        return self.expected(np.eye(self.by_objective.shape[-1])[y])

    def regrets(self) -> Floats:
        """(actions, classes): the loss above that of the best action for the class, averaged over the rows."""
        mean: Floats = ((losses := self.losses) - losses.min(axis=1, keepdims=True)).mean(axis=0)
        return mean

    def class_weights(self) -> Floats:
        """What it costs to take each class for another, on average: 5 and 19 with the paper's matrix."""
        regrets = self.regrets()
        confusions = regrets[regrets.argmin(axis=0)]
        weights: Floats = confusions.sum(axis=0) / (len(confusions) - 1)
        return np.maximum(weights, 1e-3 * weights.max()) if weights.any() else np.ones(len(weights))

    def ratio(self, harmful: int) -> float:
        """The worst regret for the harmful class, over the worst for any other: 3.8 with the paper's matrix."""
        worst = self.regrets().max(axis=0)
        return float(worst[harmful] / (np.delete(worst, harmful).max() or np.nan))

    def scaled(self, harmful: int, factor: float) -> Stakes:
        """With every regret for the harmful class multiplied."""
        losses = self.losses
        least = losses[..., harmful].min(axis=1, keepdims=True)
        losses[..., harmful] = least + factor * (losses[..., harmful] - least)
        return Stakes(losses[None], np.ones(1))


def _expectation(losses: Floats, probabilities: Floats) -> Floats:
    expected: Floats = np.einsum("...ac,...c->...a", losses, probabilities)
    return expected


@dataclass(frozen=True, eq=False)
class Problem:
    """The user's losses, matched to the classes by name."""

    actions: tuple[str, ...]
    objectives: dict[str, float]
    """Each one's weight."""
    cells: list[list[list[Loss]]]
    """By objective, action and class."""
    harmful: int = 0

    @classmethod
    def pose(cls, rules: Rules, classes: tuple[str, ...], y: Ints, *tables: Table) -> Problem:
        """`y` and `tables` are the training rows. Raises InputError if the rules do not fit them."""
        harmful = None if rules.harmful is None else position(rules.harmful, classes, "harmful")
        if rules.objectives:
            objectives = rules.objectives
        elif rules.losses:
            objectives = {"": Objective.model_construct(losses=rules.losses)}
        else:
            counts = np.bincount(y)
            harmful = int(np.flatnonzero(counts == counts[counts > 0].min())[-1]) if harmful is None else harmful
            paper: Any = {"allow": {OTHERS: 0, classes[harmful]: 20}, "block": {OTHERS: 5, classes[harmful]: 1}}
            objectives = {"": Objective(losses=paper)}
        actions, cells = tuple(next(iter(objectives.values())).losses), []
        for name, objective in objectives.items():
            key = f"objectives.{name}.losses" if name else "losses"
            if set(objective.losses) != set(actions):
                raise InputError(f"{key}: every objective needs the same actions, {brief(actions)}.")
            cells.append([_by_class(objective.losses[action], classes, f"{key}.{action}") for action in actions])
        if rules.defer and rules.defer.action not in actions:
            raise InputError(
                f"defer.action: the losses have no action {rules.defer.action!r}, only {brief(actions)}. "
                f"Add it with its cost, as in `{rules.defer.action}: 2`."
            )
        problem = cls(actions, {name: objective.weight for name, objective in objectives.items()}, cells)
        worst = problem.stakes(*tables).regrets().max(axis=0)
        return replace(problem, harmful=int(worst.argmax()) if harmful is None else harmful)

    def stakes(self, *tables: Table) -> Stakes:
        """For the rows that each of `tables` holds. A column comes from the first that has it."""
        flat = [cell for matrix in self.cells for row in matrix for cell in row]
        amounts = {name: _amounts(name, tables) for name in dict.fromkeys(cell.column for cell in flat) if name}
        losses = np.empty((len(flat), len(tables[0]) if amounts else 1))
        for row, cell in zip(losses, flat, strict=True):
            row[:] = cell.plus + (cell.times * amounts[cell.column] if cell.column else 0)
        shaped = losses.reshape(len(self.objectives), len(self.actions), -1, losses.shape[1])
        return Stakes(np.moveaxis(shaped, -1, 1), np.array(list(self.objectives.values())))


def position(name: str, classes: tuple[str, ...], key: str) -> int:
    return class_index(tuple(map(spelling, classes)), spelling(name), key)


def _by_class(row: dict[str, Loss], classes: tuple[str, ...], key: str) -> list[Loss]:
    named = {position(name, classes, key): loss for name, loss in row.items() if name != OTHERS}
    if OTHERS not in row and (absent := [name for at, name in enumerate(classes) if at not in named]):
        raise InputError(f'{key}: no loss for {brief(map(repr, absent))}. Give one for every class, or for "{OTHERS}".')
    return [named.get(at) or row[OTHERS] for at in range(len(classes))]


def _amounts(name: str, tables: tuple[Table, ...]) -> Floats:
    from twinloop.data import frames

    columns = {
        key: column for table in tables[::-1] if table.ndim == 2 for key, column in frames.by_name(table).items()
    }
    if name not in columns:
        raise InputError(f"losses: {name!r} is neither a number nor a column of the rows. {suggest(name, columns)}")
    if not frames.holds_numbers(columns[name]):
        raise InputError(f"losses: the column {name!r} must hold numbers.")
    if not (known := np.isfinite(amounts := frames.numbers(columns[name]))).all():
        raise InputError(f"losses: the column {name!r} has no number in {(~known).sum():,} rows. Fill them in.")
    return amounts
