"""What holds for every aggregator, alone and behind every step."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from twinloop.aggregators import AGGREGATORS, PRE_AGGREGATORS

ALL = [{"name": name, "pre": pre} for name in AGGREGATORS.members for pre in PRE_AGGREGATORS.members]
SCREENED = [rule for rule in ALL if rule != {"name": "mean", "pre": "none"}]
ROBUST = [rule for rule in ALL if rule["name"] != "mean" or rule["pre"] == "clipping"]
HONEST = (1 + 0.1 * np.random.default_rng(0).normal(size=(24, 30))).astype(np.float32)


def over(rules):
    return pytest.mark.parametrize("rule", rules, ids=lambda rule: f"{rule['name']}-{rule['pre']}")


@over(ALL)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_repeats_itself_and_keeps_the_type(aggregate, rule, dtype):
    updates = HONEST.astype(dtype)
    result = aggregate(rule, updates, f=2)
    assert (result.shape, result.dtype) == ((30,), dtype)
    assert_array_equal(result, aggregate(rule, updates, f=2))


@over(ALL)
def test_any_number_of_equal_updates_give_that_update(aggregate, rule):
    for count in (1, 2, 3, 5, 8):
        for f in (0, count):
            for value in (0, 1):
                assert_allclose(aggregate(rule, np.full((count, 4), value, np.float32), f=f), value, atol=1e-6)


@over([rule for rule in ALL if rule["pre"] != "bucketing"])
def test_order_does_not_matter(aggregate, rule):
    # At f = 4, the last of Bulyan's picks still counts three neighbors, so no two scores tie.
    assert_allclose(aggregate(rule, HONEST[::-1], f=4), aggregate(rule, HONEST, f=4), atol=1e-5)


@over(ALL)
@pytest.mark.parametrize("scale", [2.0**-10, 2.0**70])
def test_scale_does_not_matter(aggregate, rule, scale):
    scaled = aggregate(rule, HONEST * scale, f=4, reference=lambda: np.full(30, scale, np.float32))
    assert_allclose(scaled / scale, aggregate(rule, HONEST, f=4), atol=1e-4)


@over(SCREENED)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_non_finite_update_is_as_good_as_absent(aggregate, rule, value):
    updates = HONEST.copy()
    updates[0], updates[1, 7] = value, value
    assert_array_equal(aggregate(rule, updates, f=3), aggregate(rule, HONEST[2:], f=1))
    assert_array_equal(aggregate(rule, updates, f=0), aggregate(rule, HONEST[2:], f=0))
    assert_array_equal(aggregate(rule, updates[:2], f=1), np.zeros(30))


@over(ROBUST)
@pytest.mark.parametrize("value", [1e3, -1e20, np.finfo(np.float32).max])
def test_a_minority_cannot_move_it_far(aggregate, rule, value):
    updates = HONEST.copy()
    updates[:2] = value
    assert np.abs(aggregate(rule, updates, f=2) - 1).max() < 0.4


def test_the_plain_mean_is_no_defense(aggregate, build):
    assert np.isnan(aggregate("mean", [[1], [np.nan]]))
    assert not build("mean").is_robust
    assert build({"pre": "clipping"}).is_robust
