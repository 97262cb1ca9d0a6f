from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from twinloop.models import Lesson, Training
from twinloop.models.dense import Logistic, Mlp, Svm

# The last has layers large enough to be updated inside the BLAS call.
MODELS = [Logistic(), Svm(), Mlp(hidden=(5, 4)), Mlp(hidden=(200, 120))]


def autograd(model, rows, start, training, seed):
    widths = [rows.source.shape[1], *model.hidden_widths(), len(rows.classes)]
    stages = [stage for shape in pairwise(widths) for stage in (torch.nn.Linear(*shape), torch.nn.ReLU())]
    network = torch.nn.Sequential(*stages[:-1])
    torch.nn.utils.vector_to_parameters(torch.tensor(start), network.parameters())
    x, y = torch.tensor(rows.x), torch.tensor(rows.y)
    for order in training.passes(len(rows), seed):
        for batch in torch.tensor(order).split(training.batch_size):
            scores = network(x[batch])
            if model.name == "svm":
                signs = 2 * torch.nn.functional.one_hot(y[batch], widths[-1]) - 1
                loss = torch.relu(1 - signs * scores).sum(1).mean()
            else:
                loss = torch.nn.functional.cross_entropy(scores, y[batch])
            loss = loss * len(batch) / training.batch_size
            gradients = torch.autograd.grad(loss, list(network.parameters()))
            for parameter, gradient in zip(network.parameters(), gradients, strict=True):
                parameter.data -= training.learning_rate * (gradient + training.weight_decay * parameter.data)
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach().numpy() - start, network


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(("classes", "dtype"), [(2, np.float32), (5, np.uint8)])
@pytest.mark.parametrize("length", [{"epochs": 2}, {"local_steps": 7, "weight_decay": 0.3}], ids=str)
def test_training_and_scores_equal_autograd(model, classes, dtype, length, random_rows):
    rows = random_rows(90, 130, classes, dtype).take(np.arange(7, 88, 2))
    training, start = Training(**length, batch_size=8, learning_rate=0.05), model.initial(rows, 1)
    [update] = model.train([Lesson(rows, start, 3)], training)
    expected, network = autograd(model, rows, start, training, 3)
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(update, expected, atol=1e-5)
    np.testing.assert_allclose(model.scores(start + update, rows), network(torch.tensor(rows.x)).detach(), atol=1e-4)


@given(
    model=st.sampled_from(MODELS),
    sizes=st.lists(st.integers(1, 40), min_size=2, max_size=6),
    batch_size=st.integers(1, 17),
    classes=st.integers(2, 10),
    dtype=st.sampled_from([np.float32, np.uint8]),
    length=st.sampled_from([{"epochs": 2}, {"local_steps": 4, "weight_decay": 0.1}]),
)
def test_no_bit_depends_on_the_other_lessons(model, sizes, batch_size, classes, dtype, length, random_rows):
    rows, training = random_rows(60, 101, classes, dtype), Training(**length, batch_size=batch_size)
    start = model.initial(rows, 0)
    lessons = [Lesson(rows.take(slice(seed, seed + size)), start, seed) for seed, size in enumerate(sizes)]
    with threadpool_limits(1):
        for lesson, together in zip(lessons, model.train(lessons, training), strict=True):
            assert together.tobytes() == model.train([lesson], training)[0].tobytes()


def test_a_model_that_is_not_finite_predicts_nothing(random_rows):
    rows = random_rows(50)
    weights = Logistic().initial(rows, 0)
    assert Logistic().correct(weights, rows) == (rows.y == 0).sum()
    assert Logistic().correct(weights * np.nan, rows) == 0
