import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from twinloop import InputError
from twinloop.models import Lesson, Training
from twinloop.models.neural import Cnn

NOISY = """
import random
import numpy as np
from torch import nn

class Jitter(nn.Module):
    def forward(self, x):
        return x + (random.random() + np.random.rand()) * self.training

def make(features, classes, width=8):
    layers = [nn.Linear(features, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.2), Jitter()]
    return nn.Sequential(nn.Flatten(), *layers, nn.LazyLinear(classes))
"""


@pytest.fixture
def noisy(model_of):
    Path("net.py").write_text(NOISY)
    return model_of("net.py:make")


@pytest.mark.parametrize("shape", [(8, 11), (9, 11, 3), (2, 8, 9)])
def test_cnn_trains_and_scores_as_a_textbook_network_does(shape, random_rows):
    rows = replace(random_rows(21, np.prod(shape), 3, np.uint8), shape=shape)
    x = torch.tensor(rows.x).view(-1, *shape)
    x = {(8, 11): x[:, None], (9, 11, 3): x.movedim(-1, 1), (2, 8, 9): x}[shape]
    blocks = [nn.Conv2d(x.shape[1], 4, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    blocks += [nn.Conv2d(4, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    network = nn.Sequential(*blocks, nn.Linear(64, 5), nn.ReLU(), nn.Linear(5, 3))
    model, training = Cnn(channels=(4, 16), hidden=5), Training(epochs=2, batch_size=10, weight_decay=0.1)
    start = model.initial(rows, 2)
    nn.utils.vector_to_parameters(torch.tensor(start), network.parameters())
    for batch in training.batches(len(rows), 5):
        loss = nn.functional.cross_entropy(network(x[batch]), torch.tensor(rows.y[batch])) * len(batch) / 10
        for weight, gradient in zip(network.parameters(), torch.autograd.grad(loss, network.parameters()), strict=True):
            weight.data -= 0.1 * (gradient + 0.1 * weight.data)
    [update] = model.train([Lesson(rows, start, 5)], training)
    np.testing.assert_allclose(start + update, nn.utils.parameters_to_vector(network.parameters()).detach(), atol=1e-5)
    np.testing.assert_allclose(model.scores(start + update, rows), network(x).detach(), atol=1e-4)


def test_cnn_learns_digits(simulate):
    training = {"epochs": 8, "batch_size": 32, "learning_rate": 0.2}
    keys = {"defense": "none", "workers": {"count": 1}, "clean_reference": False}
    assert simulate(model="cnn", training=training, **keys).runs.accuracy[0] > 0.85


@pytest.mark.parametrize(
    ("shape", "keys", "message"),
    [((64,), {}, "needs images"), ((8, 8), {"channels": [4] * 4}, "fewer model.ch"), ((8, 8), {"kernel": 2}, "odd")],
)
def test_cnn_says_what_it_cannot_take(shape, keys, message, random_rows, dataset_of):
    with pytest.raises(InputError, match=message):
        Cnn(**keys).check(dataset_of(replace(random_rows(9, 64), shape=shape)))


def test_twins_agree_on_any_thread_and_leave_the_global_generators_alone(noisy, random_rows):
    # The last batch has one row, which batch norm by itself refuses.
    rows, training = random_rows(41), Training(epochs=3, batch_size=4)
    lessons = [Lesson(rows, noisy.initial(rows, 0), seed) for seed in range(4)]
    before = torch.get_rng_state(), random.getstate()
    alone = [noisy.train([lesson], training)[0].tobytes() for lesson in lessons]
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1] == random.getstate()
    assert len(set(alone)) == 4
    with ThreadPoolExecutor(4) as threads:
        twin = pickle.loads(pickle.dumps(noisy))
        for updates in threads.map(lambda _: twin.train(lessons[::-1], training), range(4)):
            assert [update.tobytes() for update in updates[::-1]] == alone


def test_no_bit_depends_on_the_threads_that_the_caller_has_set(random_rows):
    rows, model, before = replace(random_rows(64, 256, 10), shape=(16, 16)), Cnn(), torch.get_num_threads()
    lesson, updates = Lesson(rows, model.initial(rows, 0), 0), set()
    for torch_threads, pool_threads in [(1, 1), (2, 2), (2, 1)]:
        torch.set_num_threads(torch_threads)
        with threadpool_limits(pool_threads):
            updates.add(model.train([lesson], Training(epochs=1, batch_size=16))[0].tobytes())
    torch.set_num_threads(before)
    assert len(updates) == 1


def test_dropout_follows_the_seed(model_of, random_rows):
    model, rows = model_of(lambda: nn.Sequential(nn.Dropout(), nn.Linear(6, 3))), random_rows(20)
    start = model.initial(rows, 0)
    # A single batch is not shuffled, so only dropout can tell the seeds apart.
    first, second = model.train([Lesson(rows, start, seed) for seed in (0, 1)], Training())
    assert np.abs(first - second).max() > 0.001


def test_running_statistics_are_part_of_the_vector_and_constants_are_not(model_of, random_rows):
    def make():
        network = nn.Sequential(nn.BatchNorm1d(6, affine=False), nn.Linear(6, 3))
        network.register_buffer("mask", torch.full([4], -torch.inf))
        network[1].bias.requires_grad_(False)
        return network

    model, rows = model_of(make), random_rows(20)
    start = model.initial(rows, 0)
    [update] = model.train([Lesson(rows, start, 0)], Training(epochs=1))
    assert len(start) == 18 + 6 + 6
    np.testing.assert_allclose(update[18:], 0.1 * np.r_[rows.x.mean(0), rows.x.var(0, ddof=1) - 1], atol=1e-6)
    assert np.isfinite(model.scores(-start, rows)).all()


def test_a_module_starts_from_its_own_weights_and_is_left_as_it_was(model_of, random_rows):
    module, rows = nn.Linear(6, 3), random_rows(20)
    weights = nn.utils.parameters_to_vector(module.parameters()).detach().numpy().copy()
    model = model_of(module)
    model.train([Lesson(rows, model.initial(rows, 1), 0)], Training())
    assert np.array_equal(model.initial(rows, 2), weights)


def test_parameters_that_are_lists_tell_two_models_apart(model_of, random_rows):
    def make(widths):
        return nn.Sequential(nn.Linear(6, widths[0]), nn.Linear(widths[0], 3))

    assert [len(model_of(make, widths=[width]).initial(random_rows(5), 0)) for width in (1, 2)] == [13, 23]


def test_a_factorys_parameters_can_be_swept_beside_a_built_in_model(noisy, simulate):
    keys = {"defense": "none", "workers": {"count": 2}, "training": {"epochs": 2}, "clean_reference": False}
    runs = simulate(sweep={"model": ["net.py:make", "mlp"], "model.width": [1, 32], "model.hidden": [8]}, **keys).runs
    assert list(runs.model) == ["net.py:make", "net.py:make", "mlp"]
    assert runs.accuracy[0] < 0.5 < 0.7 < runs.accuracy[1]


def test_honest_twins_with_dropout_are_never_flagged(noisy, simulate):
    keys = {"workers": {"count": 6}, "training": {"epochs": 1}, "server": {"budget": 0.5}, "clean_reference": False}
    runs = simulate(model="net.py:make", defense="traced", sweep={"attacker.count": [0, 1]}, **keys).runs
    assert runs[["flagged", "false_alarms", "poisoned_accepted"]].to_numpy().tolist() == [[0, 0, 0], [2, 0, 0]]


class Unseeded(nn.Linear):
    def forward(self, x):
        return super().forward(x * torch.tensor(np.random.default_rng().random()))


class Pair(nn.Linear):
    def forward(self, x):
        return super().forward(x), x


@pytest.mark.parametrize(
    ("factory", "keys", "message"),
    [
        (lambda: nn.Linear(5, 3), {}, r"rows of the shape \(6,\) and score 3 classes(.|\n)*cannot be multiplied"),
        (lambda: nn.Linear(6, 1), {}, r"gives the shape \(7, 1\).*\(7, 3\)"),
        (lambda: Pair(6, 3), {}, "gives a tuple"),
        (lambda: None, {}, "returned NoneType"),
        (lambda: 1 / 0, {}, r'test_torch.py", line \d+(.|\n)*ZeroDivisionError'),
        (lambda: nn.Sequential(nn.Linear(6, 3), nn.Softmax(1)), {}, "Remove its last softmax"),
        (lambda: nn.Linear(6, 3).requires_grad_(False), {}, "nothing to train"),
        (lambda: Unseeded(6, 3), {}, "honest twins would disagree"),
        (lambda n_in: nn.Linear(n_in, 3), {}, "needs 'n_in'.*shape, features, classes"),
        (lambda width=6: nn.Linear(width, 3), {"widht": 6}, "Did you mean 'width'"),
    ],
)
def test_a_factory_of_the_wrong_shape_is_named_before_any_run(
    factory, keys, message, model_of, dataset_of, random_rows
):
    with pytest.raises(ValueError, match=message):
        model_of(factory, **keys).check(dataset_of(random_rows(9)))
