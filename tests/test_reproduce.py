from pathlib import Path

import pandas as pd
import pytest

from twinloop.reproduction.claims import Claim, Paper, papers
from twinloop.scenario.document import bundled

RUNS = pd.DataFrame(
    [
        {"seed": seed, "level": level, "method": method, "score": base + level * slope + 0.1 * seed * slope}
        for seed in range(3)
        for level in (1, 2)
        for method, base, slope in [("weak", 1, 0), ("strong", 2, 0), ("paper", 2, 1)]
    ]
)


def claim(**keys):
    return Claim(**{"text": "", "published": "", "experiments": ["e"], "metric": "score", "at_least": 0, **keys})


@pytest.mark.parametrize(
    ("keys", "mean"),
    [
        ({}, 3.6),
        ({"where": {"level": 1}}, 3.1),
        ({"up_to": "level"}, 4.1),
        ({"baseline": {"method": ["weak", "strong"]}}, 1.6),
        ({"baseline": {"method": ["weak", "strong"]}, "lower_is_better": True}, 2.6),
        ({"baseline": {"method": "strong"}, "compare": "gain"}, 0.8),
        ({"baseline": {"method": "strong"}, "compare": "reduction"}, -0.8),
    ],
)
def test_figures(keys, mean):
    assert claim(**keys).measure(RUNS, {"method": "paper"}).mean == pytest.approx(mean)


def test_the_interval_is_over_seeds_and_the_verdict_follows_the_rule():
    figure = claim().measure(RUNS, {"method": "paper"})
    assert figure.half_width == pytest.approx(4.303 * 0.1 / 3**0.5, rel=1e-3)
    rules = [{"at_least": 3.5}, {"at_least": 3.7}, {"at_most": 3.5}, {"not_comparable": "Other data."}]
    verdicts = [claim(**rule).verdict(figure)[0] for rule in rules]
    assert verdicts == ["reproduced", "not reproduced", "not reproduced", "not comparable"]


def test_every_paper_names_bundled_scenarios():
    assert len(papers()) == 6
    for paper in papers().values():
        assert {experiment.scenario for experiment in [paper.quick, *paper.experiments.values()]} <= set(bundled())


@pytest.fixture
def small_paper(monkeypatch):
    small = {"scenario": "basic-dml", "set": {"repeats": 2, "attacker.count": 8, "training.epochs": 2}}
    common = {"published": "much", "metric": "accuracy", "ours": {"defense": "cross-learning"}}
    paper = Paper(
        title="A <b>paper</b>",
        experiments={"near": small, "far": {"scenario": "basic-dml-mnist"}},
        quick=small,
        claims=[
            {"text": "learns", "experiments": ["near"], "at_least": 0.3, **common},
            {"text": "is perfect", "experiments": ["near"], "at_least": 1, **common},
            {"text": "needs data", "experiments": ["far"], "at_least": 0, **common},
        ],
    )
    monkeypatch.setattr("twinloop.reproduction.run.papers", lambda: {"small": paper})
    monkeypatch.setattr("twinloop.runner.publish", lambda results, report: None)


@pytest.mark.usefixtures("small_paper")
def test_it_judges_skips_what_it_cannot_get_and_resumes(cli):
    result = cli("reproduce --backend inline")
    assert (result.exit_code, "Skipped small-far: mnist is not in the data folder" in result.output) == (0, True)
    assert list(pd.read_csv("results/reproduce/claims.csv").verdict) == ["reproduced", "not reproduced", "not run"]
    assert "A &lt;b&gt;paper" in Path("results/reproduce/report.html").read_text()
    written = {path: path.stat().st_mtime_ns for path in Path().glob("**/runs/*.json")}
    cli("reproduce small --backend inline")
    assert {path: path.stat().st_mtime_ns for path in written} == written != {}
    assert "Did you mean 'small'" in cli("reproduce smal").output


@pytest.mark.usefixtures("small_paper")
def test_quick_gives_figures_and_no_verdicts(cli):
    assert cli("reproduce --quick --backend inline --out q").exit_code == 0
    table = pd.read_csv("q/claims.csv")
    assert ("verdict" in table, table["as published"].str.contains("±").all()) == (False, True)
