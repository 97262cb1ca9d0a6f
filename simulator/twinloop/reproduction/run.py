"""Running every paper's experiments on one backend, and setting the claims against them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from twinloop import atomic
from twinloop.backend import Resources
from twinloop.data.formulas import to_csv
from twinloop.errors import InputError, suggest
from twinloop.plan import make_plan, versions
from twinloop.reproduction.claims import Claim, Experiment, Paper, papers
from twinloop.results.page import render
from twinloop.runner import Runner
from twinloop.scenario.document import bundled, settings_of

COLUMNS = ["paper", "claim", "published", "as published", "improved", "verdict", "why"]


@dataclass
class Reproduction:
    folder: Path
    quick: bool
    lines: list[list[str]] = field(default_factory=list)
    reports: dict[str, list[str]] = field(default_factory=dict)
    """By paper, the folders of its experiments."""
    skipped: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.lines, columns=COLUMNS)
        return table.drop(columns=["verdict", "why"]) if self.quick else table


def reproduce(
    names: Sequence[str], out: Path | None, resources: Resources, say: Callable[[str], None], *, quick: bool = False
) -> Reproduction:
    known = papers()
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"No paper is named {unknown[0]!r}. {suggest(unknown[0], known)}")
    chosen = {name: known[name] for name in names or known}
    done = Reproduction(out or Path("results", "reproduce-quick" if quick else "reproduce"), quick)
    if not (done.folder / "experiments").exists() and any(
        (done.folder / name).exists() for name in ("report.html", "claims.csv")
    ):
        raise InputError(f"{done.folder} holds other results, which would be overwritten. Use another --out.")
    (done.folder / "experiments").mkdir(parents=True, exist_ok=True)
    with Runner(resources) as runner:
        for name, paper in chosen.items():
            runs = _run_paper(name, paper, runner, done, say)
            done.lines += [[name, *_line(claim, runs, quick)] for claim in paper.claims]
    atomic.write(done.folder / "claims.csv", to_csv(done.table))
    atomic.write(done.folder / "report.html", render("claims.html.j2", done=done, papers=chosen, versions=versions()))
    return done


def _run_paper(
    name: str, paper: Paper, runner: Runner, done: Reproduction, say: Callable[[str], None]
) -> dict[str, pd.DataFrame]:
    """The runs of each experiment that could be done whole."""
    experiments = {"quick": paper.quick} if done.quick else paper.experiments
    runs, done.reports[name] = {}, []
    for key, experiment in experiments.items():
        if (found := _run(f"{name}-{key}", experiment, runner, done, say)) is not None:
            runs[key] = found
            done.reports[name].append(f"{name}-{key}")
    return dict.fromkeys(paper.experiments, runs["quick"]) if "quick" in runs else runs


def _run(
    name: str, experiment: Experiment, runner: Runner, done: Reproduction, say: Callable[[str], None]
) -> pd.DataFrame | None:
    try:
        plan = make_plan(bundled()[experiment.scenario], settings_of(experiment.set))
    except InputError as error:
        done.skipped.append(f"Skipped {name}: {error}")
        say(done.skipped[-1])
        return None
    say(f"{name}: {len(plan.runs)} runs")
    results = runner.execute(plan, done.folder / "experiments" / name)
    if results.manifest.failures:
        done.failed.append(f"{name}: {results.describe_failures()}")
        return None
    return results.runs


def _line(claim: Claim, runs: dict[str, pd.DataFrame], quick: bool) -> list[str]:
    if missing := [name for name in claim.experiments if name not in runs]:
        return [claim.text, claim.published, "–", "–", "not run", f"The experiment {missing[0]} did not run."]
    if not claim.experiments:
        return [claim.text, claim.published, "–", "–", "not comparable", str(claim.not_comparable)]
    pooled = pd.concat([runs[name] for name in claim.experiments], ignore_index=True)
    if quick:
        # The stand-in has other data and settings than the claim names.
        claim = claim.model_copy(update={"where": {k: v for k, v in claim.where.items() if k in pooled}})
    ours, improved = claim.measure(pooled, claim.ours), claim.measure(pooled, claim.improved)
    verdict = claim.verdict(ours) if ours else ("not run", "The runs have no figure for it.")
    return [claim.text, claim.published, claim.show(ours), claim.show(improved), *verdict]
