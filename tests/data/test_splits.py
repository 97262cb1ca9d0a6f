import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinloop import InputError
from twinloop.data.dataset import Dataset
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.data.splits import folds, hold_out, stratified, train_test

KEYS = st.lists(st.integers(0, 12), min_size=8, max_size=80).filter(lambda keys: len(set(keys[1:])) > 3)


def keyed(split, keys, y=None):
    y = np.arange(len(keys)) % 2 if y is None else y
    return Dataset("t", np.zeros((len(keys), 1)), y, ("a", "b"), split=split, split_keys=np.array(keys))


def from_file(cells, split, **keys):
    pd.DataFrame({"key": cells, "x": 0.5, "y": np.arange(len(cells)) % 2}).to_csv("t.csv", index=False)
    return load_dataset(DataSpec(path="t.csv", split=split, split_by="key", **keys))


@given(st.lists(st.integers(0, 4), min_size=1, max_size=200), st.floats(0.05, 0.95))
def test_a_split_is_stratified_and_keeps_every_class(labels, share):
    y = np.array(labels)
    kept, held = stratified(y, share, np.random.default_rng(0))
    assert sorted([*kept, *held]) == list(range(len(y)))
    assert set(y[kept]) == set(y)
    assert np.abs(np.bincount(y[held], minlength=5) - share * np.bincount(y, minlength=5)).max() <= 1


@given(KEYS, st.floats(0.01, 0.99), st.sampled_from(["time", "group"]))
def test_no_time_or_group_is_on_both_sides(keys, share, split):
    dataset, rows, rng = keyed(split, keys), np.arange(1, len(keys)), np.random.default_rng(0)
    kept, held = hold_out(dataset, rows, share, rng)
    assert sorted([*kept, *held]) == list(rows)
    assert abs(len(held) - share * len(rows)) <= np.bincount(keys).max()
    for earlier, later in [(kept, held), *folds(dataset, rows, 3, rng)]:
        before, after = set(dataset.split_keys[earlier]), set(dataset.split_keys[later])
        assert min(len(before), len(after)) > 0
        assert max(before) < min(after) if split == "time" else not before & after


@given(KEYS, st.sampled_from(["random", "group"]))
def test_folds_score_each_row_once(keys, split):
    rows = np.arange(1, len(keys))
    cut = folds(keyed(split, keys), rows, 3, np.random.default_rng(0))
    assert sorted(np.concatenate([held for _, held in cut])) == list(rows)
    assert all(sorted([*fit, *held]) == list(rows) for fit, held in cut)


def test_groups_of_one_class_each_leave_no_class_out():
    groups = np.arange(200) // 10
    dataset = keyed("group", groups, (groups < 5).astype(int))
    assert {tuple(np.bincount(dataset.y[train_test(dataset, 0.2, seed)[1]])) for seed in range(20)} == {(30, 10)}


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%b %d, %Y", "%Y%m%d"]
)
def test_the_latest_rows_are_tested(form):
    days = pd.date_range("2025-11-20", periods=50, freq="2D")[np.random.default_rng(0).permutation(50)]
    dataset = from_file(days.strftime(form), "time")
    assert list(dataset.x) == ["x"]
    assert np.array_equal(np.concatenate(train_test(dataset, 0.2, 0)), np.argsort(days))
    assert len(train_test(dataset, 0.2, 0)[1]) == 10


def test_unclear_times_are_errors():
    unclear = ["01/02/2026", "02/01/2026", "03/03/2026"] * 2
    with pytest.raises(InputError, match="the day or with the month"):
        from_file(unclear, "time")
    assert from_file(unclear, "time", time_format="%d/%m/%Y").split_keys.tolist() == [1, 0, 2] * 2
    with pytest.raises(InputError, match="line 4: 'soon'"):
        from_file(["2026-01-01", "2026-01-02", "soon", "2026-01-03"], "time")
    with pytest.raises(InputError, match="line 3: no group"):
        from_file(["a", "", "b", "b"], "group")
    with pytest.raises(InputError, match="only 1 group"):
        train_test(from_file(["a"] * 6, "group"), 0.2, 0)
