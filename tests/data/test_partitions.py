import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinloop import InputError
from twinloop.data.dataset import Dataset
from twinloop.data.partitions import ByColumn, Dirichlet, Iid, LabelShards, Unequal


def dataset(y, sites=None):
    table = pd.DataFrame({"site": np.zeros(len(y)) if sites is None else sites})
    return Dataset("t", table, np.array(y), tuple(map(str, range(max(y) + 1))))


def divide(partition, data, count, seed=0):
    return partition.divide(data, np.arange(len(data.y)), count, np.random.default_rng(seed))


@pytest.mark.parametrize(
    "partition",
    [Iid(), Unequal(ratio=1e6), Dirichlet(alpha=1e-4), Dirichlet(), LabelShards(shards=3), ByColumn(column="site")],
    ids=repr,
)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=2, max_size=60), st.integers(1, 30))
def test_each_training_row_is_in_one_sub_dataset_and_none_is_empty(partition, rows, count):
    train = np.arange(0, len(rows), 2)
    count = min(count, len(train))
    parts = partition.divide(dataset(*zip(*rows, strict=True)), train, count, np.random.default_rng(0))
    assert len(parts) == count
    assert min(map(len, parts)) > 0
    assert sorted(np.concatenate(parts)) == list(range(len(train)))


@pytest.mark.parametrize("alpha", [0.1, 1, 10])
def test_dirichlet_shares_have_the_variance_of_the_closed_form(alpha):
    data, count = dataset(np.arange(100_000) % 200), 5
    shares = [np.bincount(data.y[part], minlength=200) / 500 for part in divide(Dirichlet(alpha=alpha), data, count)]
    assert np.var(shares) == pytest.approx((count - 1) / (count**2 * (count * alpha + 1)), rel=0.12)


def test_label_shards_hold_few_classes():
    data = dataset(np.arange(1000) % 10)
    parts = divide(LabelShards(), data, 10)
    assert {len(part) for part in parts} == {100}
    assert max(len(set(data.y[part])) for part in parts) == 2
    with pytest.raises(InputError, match="cannot fill 600 × 2 shards"):
        LabelShards().check(data, 600)


def test_unequal_sizes_rise_in_equal_ratios():
    assert sorted(map(len, divide(Unequal(ratio=8), dataset([0] * 150), 4))) == [10, 20, 40, 80]


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (2, ["aaaaaa", "bbbccd"]),
        (4, ["aaaaaa", "bbb", "cc", "d"]),
        (6, ["aa", "aa", "aa", "bbb", "cc", "d"]),
    ],
)
def test_a_site_stays_together_as_far_as_the_count_allows(count, expected):
    sites = np.array(list("abacabadabac"))
    parts = divide(ByColumn(column="site"), dataset([0] * 12, sites), count)
    assert sorted("".join(sorted(sites[part])) for part in parts) == expected


def test_the_column_must_exist():
    with pytest.raises(InputError, match="Did you mean 'site'"):
        ByColumn(column="sites").check(dataset([0, 1]), 2)
    with pytest.raises(InputError, match="no table"):
        ByColumn(column="site").check(Dataset("t", np.ones((2, 2)), np.arange(2), ("a", "b")), 2)


def test_a_run_divides_by_site_and_tests_on_the_latest_rows(simulate):
    """The rule turns around on the last days, so only a split by time gets every test row wrong."""
    day = np.random.default_rng(0).permutation(200)
    x = np.where(day % 2, 1.5, -1.5)
    table = pd.DataFrame({"day": day, "site": day % 3, "x": x, "y": ((x > 0) ^ (day >= 160)).astype(int)})
    table.to_parquet("t.parquet")
    results = simulate(
        data={"path": "t.parquet", "split": "time", "split_by": "day", "ignore": "site"},
        workers={"count": 3, "partition": {"name": "by-column", "column": "site"}},
        defense="none",
    )
    assert results.runs[["accuracy", "worker_rows"]].to_numpy().tolist() == [[0, 160]]
