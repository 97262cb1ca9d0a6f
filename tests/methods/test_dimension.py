import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import make_swiss_roll
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import twinloop
from twinloop import InputError
from twinloop.data import manifolds
from twinloop.methods.intrinsic_dimension import IntrinsicDimension
from twinloop.methods.intrinsic_dimension.sample import Sample


def rng(seed=0):
    return np.random.default_rng(seed)


def embedded(points, features, noise, seed=1):
    draws = rng(seed)
    rotation = np.linalg.qr(draws.normal(size=(features, points.shape[1])))[0]
    return points @ rotation.T + noise * draws.normal(size=(len(points), features))


def estimate(x, method="auto", **parameters):
    fitted = IntrinsicDimension(method, **parameters).fit(x)
    return fitted.dimension_, fitted.basis_


def run(**keys):
    return twinloop.run({"kind": "intrinsic-dimension", **keys}, "out", backend="inline", report=False)


@pytest.mark.parametrize("name", manifolds.VECTORS)
def test_the_generated_sets_are_estimated_exactly(name):
    assert estimate(manifolds.generate(name, 11).x)[0] == manifolds.known_dimension(name)


def test_each_image_class_is_estimated_exactly():
    keys = {"data": {"name": "manifold-images", "seed": 11}, "per_class": True, "methods": "auto"}
    classes = run(**keys).runs.set_index("class").drop("(all)")
    assert classes["dimension"].to_dict() == {"a": 1, "b": 2, "c": 3, "d": 5, "e": 7, "f": 9}
    assert classes["exact"].all()


@settings(max_examples=20)
@given(st.integers(1, 24), st.integers(1, 30), st.sampled_from([0, 0.001, 0.05]), st.integers(0, 99))
def test_noisy_linear_data_of_any_dimension(dimension, spare, noise, seed):
    x = embedded(rng(seed).normal(size=(300, dimension)), dimension + spare, noise)
    assert estimate(x) == (dimension, "linear knee")


def test_more_features_than_rows():
    assert estimate(embedded(rng().normal(size=(80, 6)), 500, 0.05))[0] == 6


@pytest.mark.parametrize("latent", ["lognormal", "exponential", "clusters"])
def test_a_skewed_or_clustered_flat_set_is_not_taken_for_a_curved_one(latent):
    draws = rng()
    if latent == "clusters":
        points = draws.normal(size=(1500, 5)) + 6 * draws.normal(size=(4, 5))[draws.integers(0, 4, 1500)]
    else:
        points = getattr(draws, latent)(size=(1500, 5))
    assert estimate(embedded(points, 20, 0.02))[0] == 5


def test_the_chord_misses_weak_directions():
    x = embedded(rng().normal(size=(1000, 4)) * [10, 10, 0.5, 0.5], 20, 0.01)
    assert estimate(x, "published")[0] == 2
    assert estimate(x, "linear")[0] == estimate(x)[0] == 4


def test_a_swiss_roll_spans_three_and_needs_two():
    x = embedded(make_swiss_roll(1500, random_state=0)[0], 10, 0.05)
    assert estimate(x, "linear")[0] == 3
    assert estimate(x) == (2, "local knee")


def test_a_set_without_a_knee_gets_a_figure_from_its_neighbors():
    angle = rng().random((2500, 6))
    radius = np.roll(angle, 1, axis=1)
    x = np.hstack([radius * np.cos(2 * np.pi * angle), radius * np.sin(2 * np.pi * angle)])
    assert estimate(x) == (6, "neighbors")


@pytest.mark.parametrize("features", [1, 2, 12])
@pytest.mark.parametrize("method", ["auto", "linear"])
def test_full_rank_data_has_no_knee_whatever_its_units(features, method):
    x = rng().random((500, features)) * np.geomspace(1, 1e6, features)
    assert estimate(x, method) == (features, "no knee")


def test_repeated_rows_change_nothing():
    x = embedded(rng().normal(size=(200, 4)), 9, 0.01)
    assert estimate(np.tile(x, (10, 1))) == (4, "linear knee")


def test_the_linear_curve_is_that_of_scikit_learn_and_a_linear_network_reaches_it():
    x = embedded(rng().normal(size=(600, 3)) * [2, 1.5, 1], 8, 0.1)
    fitted, held = Sample.of(x, 0).split
    models = [PCA(size).fit(fitted) for size in range(1, 7)]
    oracle = [np.square(pca.inverse_transform(pca.transform(held)) - held).mean() for pca in models]
    np.testing.assert_allclose(IntrinsicDimension("linear").fit(x).errors_[1:7], oracle)
    small = {"activation": "linear", "largest": 6, "width": 16, "steps": 500, "restarts": 1}
    network = IntrinsicDimension("vanilla", autoencoder=small).fit(x)
    np.testing.assert_allclose(network.errors_[1:], oracle, rtol=0.03, atol=0.004)
    assert network.dimension_ == 3


def test_a_nonlinear_network_follows_an_arc_that_no_line_can():
    angle = rng().uniform(0, 3.5, 600)
    x = embedded(np.c_[np.cos(angle), np.sin(angle)], 6, 0.01)
    small = {"largest": 4, "width": 24, "steps": 300, "restarts": 1}
    assert estimate(x, "vanilla", autoencoder=small) == (1, "knee")
    assert estimate(x, "linear")[0] == 2


@pytest.mark.parametrize("variant", ["regularized", "sparse", "variational"])
def test_a_penalty_costs_reconstruction(variant):
    x = embedded(rng().normal(size=(300, 2)), 5, 0.01)
    small = {"activation": "linear", "largest": 3, "width": 8, "steps": 100, "restarts": 1}
    light, heavy = (
        IntrinsicDimension(variant, autoencoder={**small, "penalty": penalty}).fit(x).errors_ for penalty in (0, 3)
    )
    assert heavy[2] > 3 * light[2]


def test_it_is_a_scikit_learn_estimator():
    table = pd.DataFrame(embedded(rng().normal(size=(400, 3)), 12, 0.01)).add_prefix("c")
    pipeline = clone(make_pipeline(StandardScaler().set_output(transform="pandas"), IntrinsicDimension())).fit(table)
    assert pipeline[-1].dimension_ == 3
    assert list(pipeline[-1].feature_names_in_) == list(table)
    with pytest.raises(InputError, match="Did you mean 'vanilla'"):
        IntrinsicDimension("vanila").fit(table)


def test_a_table_without_labels_is_estimated_and_reported(cli, tmp_path):
    table = pd.DataFrame(embedded(rng().normal(size=(300, 4)), 9, 0.01)).add_prefix("c")
    table.to_csv("rows.csv", index=False)
    tiny = "--set autoencoder.steps=20 --set autoencoder.width=8"
    done = cli(f"run intrinsic-dimension --set data.path={tmp_path}/rows.csv {tiny} --backend inline --out out")
    assert done.exit_code == 0, done.output
    runs = pd.read_csv("out/runs.csv").set_index("method")
    assert runs.loc["auto", "dimension"] == 4
    assert "hardened" not in runs.index
    assert (tmp_path / "out/figures/knee.png").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"methods": ["hardened"]}, "methods: manifold-1 has no classes"),
        ({"per_class": True}, "per_class: manifold-1 has no classes"),
        ({"data": {"path": "few.npz"}}, "needs 20 distinct training rows, and few.npz has 3"),
        ({"data": "breast-cancer", "model": "cnn"}, "cnn needs images"),
        ({"data": "digits", "model": "sklearn.tree:DecisionTreeClassifier"}, "need gradients"),
    ],
)
def test_bad_input_is_refused(keys, message):
    np.savez("few.npz", x=np.tile(np.eye(3), (30, 1)))
    with pytest.raises(InputError, match=message):
        run(**{"data": "manifold-1", **keys})
