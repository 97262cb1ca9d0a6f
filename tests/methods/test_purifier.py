from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import twinloop
from twinloop import InputError
from twinloop.methods import networks
from twinloop.methods.evasion import Pgd
from twinloop.methods.intrinsic_dimension import Purifier
from twinloop.methods.intrinsic_dimension.config import Config
from twinloop.methods.intrinsic_dimension.inputs import Scale

LOADER = """
import torch

def load(file):
    model = torch.nn.Linear(12, 2)
    model.load_state_dict(torch.load(file))
    return model
"""


def planted(rows=400):
    """In [10, 30]. Feature 0 tells the class by a wide margin, and the next ten by a margin of 4% of the range."""
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 2
    x = 0.5 + (y[:, None] - 0.5) * [0.8, *[0.08] * 10, 0] + rng.uniform(-0.01, 0.01, (rows, 12))
    x[:, 11] = np.linspace(0, 1, rows)
    return 10 + 20 * x, y


def brittle():
    """It is always right on clean rows, but reads only the narrow margins."""
    model = torch.nn.Linear(12, 2)
    weights = torch.tensor([0.0, *[1] * 10, 0])
    model.load_state_dict({"weight": torch.stack([-weights, weights]), "bias": torch.tensor([200.0, -200])})
    return model


def robust_accuracy(network, x, y, epsilon):
    found = Pgd(steps=20, restarts=2).perturb(networks.loss_gradient(network), x, y, epsilon, np.random.default_rng(0))
    return (networks.outputs(network, found).argmax(axis=1) == y).mean()


def run(out="out", report=False, **keys):
    quick = {"purifier": {"steps": 60}, "attack": {"epsilon": 0.1, "steps": 10, "restarts": 1, "rows": 60, "curve": []}}
    return twinloop.run({"kind": "intrinsic-dimension", **quick, **keys}, out, backend="inline", report=report)


def test_hardening_protects_a_brittle_classifier_without_changing_it():
    (x, y), classifier = planted(), brittle()
    purifier = Purifier(classifier, epsilon=0.1, steps=100).fit(x, np.array(["no", "yes"])[y])
    unit = ((x - 10) / 20).astype(np.float32)
    assert robust_accuracy(purifier.network_[1], unit, y, 0.1) == 0
    assert robust_accuracy(purifier.network_, unit, y, 0.1) == 1
    assert torch.equal(classifier.weight, brittle().weight)
    assert classifier.weight.requires_grad
    assert (classifier(torch.tensor(purifier.transform(x))).argmax(dim=1).numpy() == y).all()
    assert list(purifier.predict(x[:2])) == ["no", "yes"]


def test_plain_removes_what_is_off_the_manifold_and_works_in_a_pipeline():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((500, 2)) @ rng.normal(size=(2, 30))).add_prefix("c")
    pipeline = clone(make_pipeline(MinMaxScaler(), Purifier(method="plain", steps=200))).set_output(transform="pandas")
    clean = pipeline.fit(table)[0].transform(table)
    noise = rng.choice([-0.1, 0.1], clean.shape)
    purified = pipeline[1].transform(clean + noise)
    assert pipeline[1].dimension_ == 2
    assert list(purified) == list(table)
    # A projection keeps 2 / 30 of the noise's variance.
    assert np.square(purified - clean).to_numpy().mean() < 2 * (2 / 30) * 0.1**2


@pytest.mark.parametrize("shape", [(5,), (6, 7), (6, 7, 3), (3, 6, 7)])
def test_scaling_is_undone(shape):
    x = np.random.default_rng(0).integers(3, 200, (9, *shape), np.uint8)
    scale = Scale.fit(x, by_column=len(shape) == 1)
    unit = scale.to_unit(x)
    assert unit.shape[1:] == {1: (5,), 2: (1, 6, 7), 3: (3, 6, 7)}[len(shape)]
    assert (unit.min(), unit.max()) == (0, 1)
    np.testing.assert_allclose(scale.from_unit(unit), x, atol=1e-4)


def test_the_adaptive_attack_exposes_plain_and_the_report_shows_it():
    methods = ["none", "plain", "hardened"]
    attack = {"epsilon": 0.15, "steps": 10, "restarts": 1, "rows": 100, "curve": []}
    keys = {"model": "mlp", "model_steps": 150, "purifier": {"steps": 150, "dimension": 10}, "attack": attack}
    results = run(data="digits", methods=methods, report=True, **keys)
    none, plain, hardened = results.runs.itertuples()
    assert none.clean_accuracy > 0.9
    assert plain.bim_accuracy > none.bim_accuracy
    assert plain.adaptive_accuracy < plain.bim_accuracy - 0.1
    assert hardened.adaptive_accuracy > plain.adaptive_accuracy + 0.2
    assert {path.stem for path in Path("out/figures").glob("*.png")} == {"accuracy", "strip"}


def test_a_fitted_module_gets_the_tables_own_numbers_and_counts_by_its_weights():
    x, y = planted()
    table = pd.DataFrame(x).add_prefix("c")
    table.assign(answer=np.array(["no", "yes"])[y]).to_csv("rows.csv", index=False)
    table[:4].to_csv("new.csv", index=False)
    Path("my.py").write_text(LOADER)
    torch.save(weights := brittle().state_dict(), "weights.pt")
    keys = {"data": {"path": "rows.csv"}, "model": {"name": "my.py:load", "fitted": True, "file": "weights.pt"}}
    results = run(methods=["none", "hardened"], apply="new.csv", **keys)
    assert list(results.runs["clean_accuracy"]) == [1, 1]
    applied = pd.read_csv(results.file(results.runs["run"][0], "applied.csv"))
    assert list(applied["predicted"]) == list(applied["predicted_unpurified"]) == ["no", "yes", "no", "yes"]

    assert run(methods="none", **keys).runs["clean_accuracy"][0] == 1
    torch.save({name: -values for name, values in weights.items()}, "weights.pt")
    flipped = run(methods="none", **keys)
    assert flipped.runs["clean_accuracy"][0] == 0
    assert "hardly above" in flipped.warnings()[0]


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([torch.nn.Linear(5, 10)], "It failed with RuntimeError"),
        ([torch.nn.Linear(64, 3)], r"gives the shape \(3,\)"),
        ([torch.nn.Linear(64, 10), torch.nn.Softmax(1)], "Remove its softmax"),
    ],
)
def test_a_module_that_cannot_be_attacked_is_refused(layers, message):
    with pytest.raises(InputError, match=message):
        run(data="digits", model={"name": torch.nn.Sequential(torch.nn.Flatten(), *layers), "fitted": True})


def test_a_fitted_module_from_an_override_is_loaded_in_the_working_folder():
    Path("my.py").write_text(LOADER)
    torch.save(brittle().state_dict(), "weights.pt")
    keys = {"kind": "intrinsic-dimension", "data": "digits"}
    model = {"name": "my.py:load", "fitted": True, "file": "weights.pt"}
    context = {"folder": Path("elsewhere"), "overridden": {Path("my.py:load")}}
    config = Config.model_validate({**keys, "model": model}, context=context)
    assert torch.equal(config.model.code.target.weight, brittle().weight)


def test_a_bad_parameter_is_named():
    with pytest.raises(InputError, match=r"^epsilon: "):
        Purifier(epsilon=8).fit(*planted())
