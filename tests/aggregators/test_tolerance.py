import pytest

LINE = [[0], [1], [3], [7], [100]]


def test_f_follows_the_attackers_and_says_so(aggregate):
    warnings = []
    assert aggregate("trimmed-mean", LINE, f=2, warnings=warnings) == [3]
    assert len(warnings) == 1
    assert "told the true one" in warnings[0]


def test_tolerate_replaces_the_attacker_count(aggregate):
    warnings = []
    assert aggregate({"name": "trimmed-mean", "tolerate": 2}, LINE, f=0, warnings=warnings) == [3]
    assert aggregate({"name": "median", "pre": "nnm", "tolerate": 1}, LINE, f=2, warnings=warnings) == [11 / 4]
    assert not warnings


@pytest.mark.parametrize("rule", ["multi-krum", {"name": "multi-krum", "tolerate": 4}])
def test_f_is_capped_when_updates_are_too_few(aggregate, rule):
    warnings = []
    assert aggregate(rule, LINE, f=4, warnings=warnings) == [11 / 4]
    assert "the most that it can" in warnings[-1]


def test_two_updates_are_averaged(aggregate):
    warnings = []
    assert aggregate("krum", [[1], [3]], warnings=warnings) == [2]
    assert "averaged" in warnings[-1]


def test_bucketing_warns_when_it_makes_a_majority(aggregate):
    for f, warned in [(1, False), (2, True)]:
        aggregate({"name": "median", "pre": "bucketing"}, LINE, f=f, warnings=(warnings := []))
        assert bool(warnings) == warned


@pytest.mark.parametrize(
    ("rule", "least"),
    [
        ({"name": "trimmed-mean", "tolerate": 3}, 7),
        ({"name": "krum", "tolerate": 3}, 9),
        ({"name": "bulyan", "tolerate": 3}, 15),
        ({"name": "krum", "tolerate": 3, "pre": "bucketing"}, 17),
        ({"name": "median", "tolerate": 3, "pre": "nnm"}, 7),
        ("krum", 3),
    ],
)
def test_preconditions(build, rule, least):
    build(rule).check(least, attackers=least)
    with pytest.raises(ValueError, match="needs n ≥"):
        build(rule).check(least - 1, attackers=0)
