import re

import pytest

import twinloop

SMALL = {"repeats": 2, "training": {"rounds": 1, "epochs": 1}, "workers.count": 8}


@pytest.mark.parametrize(
    ("name", "overrides", "sections"),
    [
        ("basic-dml", {"sweep.attacker.count": [0, 2, 4], "defense": "none"}, {"accuracy"}),
        ("traced", {"sweep.attacker.count": [0, 3, 8]}, {"gain", "verdicts", "work", "loops"}),
        ("loop-count", {"sweep.defense.loops": [1, 2, 4]}, {"loop-count"}),
        ("semi-dml", {"attacker.probability": 0.2}, {"waste-budget", "work", "reduction"}),
        (
            "arena",
            {"sweep": {"attacker.attack": ["alie", "backdoor", "non-finite"]}, "attacker.count": 1, "repeats": 1},
            {"arena-1", "worst-1"},
        ),
    ],
)
def test_a_report_has_the_sections_that_its_sweep_calls_for(monkeypatch, name, overrides, sections):
    monkeypatch.setattr("twinloop.results.page.DPI", 20)
    small = SMALL | overrides | ({"training": {"rounds": 1}} if name == "arena" else {})
    page = (twinloop.run(name, "out", overrides=small, backend="inline").folder / "report.html").read_text()
    assert sections <= set(re.findall(r'<section id="(.*?)"', page))
