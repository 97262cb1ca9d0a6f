import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from twinloop.methods import networks
from twinloop.methods.evasion import Bim, Fgsm, Pgd, log_odds
from twinloop.models.neural import Cnn

ATTACKS = [Fgsm(), Bim(), Pgd(steps=10), Pgd(steps=10, restarts=3)]


def rng(seed=0):
    return np.random.default_rng(seed)


def linear(weights, bias=0):
    def model(x, y):
        logits = x @ weights + bias
        return logits, log_odds(logits, y)[1] @ weights.T

    return model


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.parametrize("stop", [False, True])
@pytest.mark.parametrize("confidence", [1, 1e4])
def test_a_linear_model_falls_exactly_where_its_margin_is_below_epsilon_times_its_l1_norm(attack, stop, confidence):
    w, x = rng().normal(size=8), rng(1).uniform(0.2, 0.8, (300, 8))
    margin = (x - 0.5) @ w
    y = (margin > 0).astype(int)
    model = linear(confidence * np.c_[0 * w, w], [0, -confidence * w.sum() / 2])
    found = attack.perturb(model, x, y, 0.05, rng(), stop_when_fooled=stop)
    expected = np.abs(margin) < 0.05 * np.abs(w).sum()
    assert 50 < expected.sum() < 250
    assert ((model(found, y)[0].argmax(axis=1) != y) == expected).all()


@given(st.sampled_from(ATTACKS), st.floats(0, 2), st.booleans(), st.integers(0, 99))
def test_no_gradient_leads_out_of_the_budget_or_the_range(attack, epsilon, stop, seed):
    draws = rng(seed)
    x, y = draws.uniform(-0.2, 1.2, (9, 2, 3)), draws.integers(0, 3, 9)
    high = draws.uniform(0.5, 1, (2, 3))

    def wild(rows, classes):
        return draws.normal(size=(len(rows), 3)), draws.choice([np.nan, np.inf, -1e30, 0], rows.shape)

    before = x.copy()
    found = attack.perturb(wild, x, y, epsilon, draws, bounds=(0, high), stop_when_fooled=stop, batch_size=4)
    assert (x == before).all()
    assert np.abs(found - x).max() <= epsilon + 1e-12
    assert (found >= np.minimum(x, 0)).all()
    assert (found <= np.maximum(x, high)).all()


@pytest.mark.parametrize("stop", [False, True])
def test_restarts_escape_a_local_maximum(stop):
    def model(x, y):
        """The wrong class wins near x = 1 only, and half of the starts climb toward x = 0."""
        wrong = np.where(x > 0.5, 4 * (x - 0.5), 0.5 - x) - 1
        return np.c_[0 * wrong, wrong], x - 0.5

    x, y = np.full((2000, 1), 0.5), np.zeros(2000, int)
    for restarts in (1, 3):
        found = Pgd(steps=5, restarts=restarts).perturb(model, x, y, 0.5, rng(), stop_when_fooled=stop)
        assert (found > 0.75).mean() == pytest.approx(1 - 0.5**restarts, abs=0.03)


def test_the_torch_gradient_points_where_that_of_cross_entropy_does():
    network = networks.seeded(networks.dense(6, 16, 4), 0)
    x, y = rng().random((50, 6), np.float32), rng().integers(0, 4, 50)
    logits, gradient = networks.loss_gradient(network)(x, y)
    assert all(parameter.grad is None for parameter in network.parameters())
    rows = torch.tensor(x, requires_grad=True)
    losses = torch.nn.functional.cross_entropy(network(rows), torch.tensor(y), reduction="none")
    losses.sum().backward()
    wrong = 1 - np.exp(-losses.detach().numpy())
    np.testing.assert_allclose(gradient * wrong[:, None], rows.grad, atol=1e-6)
    np.testing.assert_allclose(np.logaddexp(0, log_odds(logits, y)[0]), losses.detach(), atol=1e-6)


def test_training_finds_the_least_squares_fit_whatever_the_global_generator_holds():
    x = rng().normal(size=(64, 3))
    y = x @ [1, -2, 0.5] + rng(1).normal(size=64)

    def fitted(global_seed):
        torch.manual_seed(global_seed)
        network = networks.seeded(networks.dense(3, 1), 7)

        def loss(batch, done):
            return (network(networks.tensor(x[batch]))[:, 0] - networks.tensor(y[batch])).square().mean()

        networks.train(network.parameters(), loss, rows=64, steps=200, seed=7, learning_rate=0.1)
        return networks.outputs(network, x)[:, 0]

    design = np.c_[x, np.ones(64)]
    np.testing.assert_allclose(fitted(0), design @ np.linalg.lstsq(design, y)[0], atol=1e-3)
    assert (fitted(0) == fitted(1)).all()


def test_the_attacks_do_not_import_torch():
    script = "import sys, twinloop.methods.evasion; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    "geometry",
    [{}, {"stride": 2, "padding": 1}, {"stride": (3, 1), "dilation": 2}, {"padding": "same"}, {"groups": 3}],
)
def test_the_gradient_through_a_first_convolution_is_that_of_autograd(geometry):
    layers = [torch.nn.Conv2d(3, 6, 3, **geometry), torch.nn.ReLU(inplace=True), torch.nn.AdaptiveAvgPool2d(2)]
    check_gradient(networks.seeded(torch.nn.Sequential(*layers, torch.nn.Flatten()), 0))


def test_the_gradient_through_the_bundled_cnn_is_that_of_autograd():
    check_gradient(networks.seeded(Cnn().build((3, 12, 9), 4), 0))


def check_gradient(network):
    x, y = rng().random((5, 3, 12, 9), np.float32), rng().integers(0, 4, 5)
    logits, gradient = networks.loss_gradient(network)(x, y)
    network(rows := torch.tensor(x, requires_grad=True)).backward(torch.tensor(log_odds(logits, y)[1]))
    assert np.abs(gradient).max() > 1e-4
    np.testing.assert_allclose(gradient, rows.grad, atol=1e-7)
