"""One run: train each method, and price its decisions on the test rows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from twinloop.arrays import Ints
from twinloop.data.dataset import take
from twinloop.data.splits import train_test
from twinloop.errors import brief
from twinloop.kinds import Context
from twinloop.methods.decision import ensembles
from twinloop.methods.decision.policy import Belief, Policy, learn
from twinloop.methods.decision.stakes import Stakes
from twinloop.methods.own import Own
from twinloop.methods.study import Inputs, Study
from twinloop.results.record import Outcome, Row

if TYPE_CHECKING:
    from twinloop.methods.decision.config import Config

RATIOS = (1, 2, 4, 8, 16, 32, 64)


def run(config: Config, context: Context) -> Outcome:
    dataset, backend, methods = context.dataset, context.backend, config.possible_methods
    train, test = train_test(dataset, config.data.test_share, config.seed)
    study = Study(dataset, train, config.classes(dataset), config.seed, backend, config.folds)
    problem = config.problem(dataset)
    known, stakes = (problem.stakes(take(dataset.x, rows), take(dataset.raw, rows)) for rows in (train, test))
    learner = config.learner or (config.model if isinstance(config.model, Own) else study.strong_learner())
    policies = learn(study, methods, config.model, learner, problem, known, config)
    context.progress(0.8)
    inputs, y = study.select(test), dataset.y[test]
    beliefs = {method: policy.believe(inputs, backend) for method, policy in policies.items()}

    by_ratio = []
    if (own_ratio := known.ratio(problem.harmful)) > 0:
        factors = [ratio / own_ratio for ratio in RATIOS]
        for method, policy in policies.items():
            each = [beliefs[method]] * len(RATIOS)
            if method == "cost-sensitive":
                weights = [known.scaled(problem.harmful, factor).class_weights() for factor in factors]
                retrained = ensembles.single(study, config.model, weights)
                each = [replace(policy, ensemble=ensemble).believe(inputs, backend) for ensemble in retrained]
            by_ratio += [
                {"ratio": ratio, **_priced(policy, belief, stakes.scaled(problem.harmful, factor), y)}
                for ratio, factor, belief in zip(RATIOS, factors, each, strict=True)
            ]

    files = {}
    if new := config.unlabeled(dataset):
        first = policies[methods[0]]
        belief = first.believe(study.prepare(new.x, new.raw), backend)
        files["decisions.csv"] = new.to_csv(
            first.explain(belief, problem.stakes(new.x, new.raw), study.classes)
        ).encode()
    columns = ("method", "ratio", "mean_loss", "regret")
    return Outcome(
        rows=[_row(policies[method], beliefs[method], stakes, y) for method in methods],
        tables={"ratios": {name: [row[name] for row in by_ratio] for name in columns}} if by_ratio else {},
        details={
            "classes": list(study.classes),
            "actions": list(problem.actions),
            "harmful": study.classes[problem.harmful],
            "losses": known.losses.mean(axis=0).tolist(),
            "losses_vary": len(known.losses) > 1,
            "ratio": own_ratio,
            "example": _example(policies, beliefs, inputs, stakes, y) if "uncertainty" in methods else None,
        },
        warnings=_warnings(config, study.classes[problem.harmful], int((y == problem.harmful).sum())),
        files=files,
    )


def _priced(policy: Policy, belief: Belief, stakes: Stakes, y: Ints) -> Row:
    losses, actions = stakes.incurred(y), policy.act(belief, stakes)
    paid, least = losses[np.arange(len(y)), actions], losses.min(axis=1)
    is_harmful = y == policy.problem.harmful
    return {
        "method": policy.method,
        "mean_loss": float(paid.mean()),
        "regret": float((paid - least).mean()),
        "accuracy": float((paid == least).mean()),
        "harmful_missed": int((is_harmful & (paid > least) & (paid == losses.max(axis=1))).sum()),
        "harmful_rows": int(is_harmful.sum()),
        "perfect_loss": float(least.mean()),
    }


def _row(policy: Policy, belief: Belief, stakes: Stakes, y: Ints) -> Row:
    row, actions = _priced(policy, belief, stakes, y), policy.act(belief, stakes)
    row["class_accuracy"] = float((belief.probabilities.argmax(axis=1) == y).mean())
    row["deferred"] = float(policy.deferred(belief).mean()) if policy.rules.defer else None
    row |= {f"share_{name}": float((actions == at).mean()) for at, name in enumerate(policy.problem.actions)}
    if policy.rules.objectives:
        each = stakes.expected_by_objective(np.eye(belief.probabilities.shape[1])[y])[:, np.arange(len(y)), actions]
        row |= {f"loss_{name}": float(paid.mean()) for name, paid in zip(policy.problem.objectives, each, strict=True)}
    return row


def _example(
    policies: dict[str, Policy], beliefs: dict[str, Belief], inputs: Inputs, stakes: Stakes, y: Ints
) -> dict[str, Any]:
    """As on the slides: a harmful row, if there is one, for which the losses overrule the likeliest class."""
    policy, belief = policies["uncertainty"], beliefs["uncertainty"]
    harmful, actions = policy.problem.harmful, policy.act(belief, stakes)
    plain = stakes.incurred(belief.probabilities.argmax(axis=1)).argmin(axis=1)
    row = int(np.lexsort((belief.deviation, y == harmful, actions != plain))[-1])
    return {
        "scores": policy.ensemble.scores(inputs.take(np.array([row])))[:, 0, harmful].tolist(),
        "truth": int(y[row]),
        "share": float(belief.probabilities[row, harmful]),
        "deviation": float(belief.deviation[row]),
        "expected": stakes.expected(belief.probabilities)[row].tolist(),
        "action": int(actions[row]),
    }


def _warnings(config: Config, harmful: str, harmful_rows: int) -> list[str]:
    warnings = []
    if harmful_rows < 10:
        warnings.append(f"Fewer than 10 test rows are of the class {harmful!r}, so the losses are unsteady.")
    if not (config.losses or config.objectives):
        why = "" if config.harmful else " It is the rarest; set `harmful`, or your own `losses`."
        warnings.append(f"The losses are the paper's, with {harmful!r} as the class to block.{why}")
    if left_out := [method for method in config.methods if method not in config.possible_methods]:
        warnings.append(f"Left out, since they would train the fitted model again: {brief(left_out)}.")
    return warnings
