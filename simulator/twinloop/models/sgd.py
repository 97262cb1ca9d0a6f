"""Minibatch gradient descent for dense networks, on several small trainings at once.

A small model's step is mostly the cost of calling NumPy, so trainings are stacked along a first axis and step
together. NumPy multiplies each slice of a stack in a BLAS call of its own, so a training's bits do not depend on
what it is stacked with. Activations are (stack, units, rows), which keeps the rows contiguous.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np
from scipy.linalg.blas import sgemm

from twinloop.arrays import Floats, Ints
from twinloop.data.rows import Rows
from twinloop.models.contract import Lesson, Training

Layer = tuple[Floats, Floats]
LossGradient = Callable[[Floats, Floats], Floats]

STACK_BYTES = 8_000_000
"""What one stack's weights and batches may take. Beyond it, there are few calls left to save."""

IN_PLACE_SIZE = 20_000
"""A matrix of this many weights is updated inside the BLAS call, which saves a pass over it but cannot be stacked."""


def layers(weights: Floats, widths: Sequence[int]) -> list[Layer]:
    """Views of flat (stack, parameters) weights: a (stack, out, in) matrix and a (stack, out, 1) bias per layer."""
    views, position = [], 0
    for inputs, outputs in pairwise(widths):
        end = position + inputs * outputs
        views.append((weights[:, position:end].reshape(-1, outputs, inputs), weights[:, end : end + outputs, None]))
        position = end + outputs
    return views


def gather(rows: Rows, index: Ints, space: Floats) -> Floats:
    """(stack, features, rows), not yet scaled, for a (stack, rows) index into the source.

    It is written into the flat array `space`: a new array of this size would cost page faults at every step.
    """
    x = space[: index.size * rows.source.shape[1]].reshape(*index.shape, -1)
    if rows.source.dtype == x.dtype:
        # Under its default mode, `take` works on a copy of `out`.
        rows.source.take(index, axis=0, out=x, mode="clip")
    else:
        x[:] = rows.source.take(index, axis=0)
    return x.mT


def forward(network: Sequence[Layer], x: Floats, scale: float) -> list[Floats]:
    """Each layer's input, then the scores. The data's scale is applied to the first product, which is smaller."""
    activations = [x]
    for depth, (matrix, bias) in enumerate(network):
        z = matrix @ activations[-1]
        if depth == 0 and scale != 1:
            z *= scale
        z += bias
        if depth < len(network) - 1:
            # NumPy's maximum is vectorized against an array, and not against a number.
            np.maximum(z, np.zeros(z.shape[1:], z.dtype), out=z)
        activations.append(z)
    return activations


def train(lessons: Sequence[Lesson], widths: Sequence[int], loss: LossGradient, training: Training) -> list[Floats]:
    height = max(STACK_BYTES // (4 * (2 * lessons[0].start.size + training.batch_size * sum(widths))), 1)
    by_source = defaultdict(list)
    for position in sorted(range(len(lessons)), key=lambda position: -len(lessons[position].rows)):
        by_source[id(lessons[position].rows.source)].append(position)
    updates: dict[int, Floats] = {}
    # Divergence is a result, which the server deals with.
    with np.errstate(all="ignore"):
        for positions in by_source.values():
            for stack in np.array_split(positions, -(-len(positions) // height)):
                trained = _train_stack([lessons[position] for position in stack], widths, loss, training)
                updates.update(zip(stack, trained, strict=True))
    return [updates[position] for position in range(len(lessons))]


def _train_stack(lessons: list[Lesson], widths: Sequence[int], loss: LossGradient, training: Training) -> Floats:
    """The lessons share a source, and come longest first."""
    rows = lessons[0].rows
    weights = np.stack([lesson.start for lesson in lessons])
    network = layers(weights, widths)
    space = np.empty(len(lessons) * min(training.batch_size, len(rows)) * widths[0], np.float32)
    one_hot = np.arange(widths[-1])[:, None]
    for orders in zip(*(training.passes(len(lesson.rows), lesson.seed) for lesson in lessons), strict=True):
        index, labels = np.zeros((2, len(lessons), len(orders[0])), np.intp)
        for slot, (lesson, order) in enumerate(zip(lessons, orders, strict=True)):
            index[slot, : len(order)], labels[slot, : len(order)] = lesson.rows.index[order], lesson.rows.y[order]
        for slots, batch in _batches([len(order) for order in orders], training.batch_size):
            active = [(matrix[slots], bias[slots]) for matrix, bias in network]
            *inputs, scores = forward(active, gather(rows, index[slots, batch], space), rows.scale)
            delta = loss(scores, (labels[slots, None, batch] == one_hot).astype(np.float32))
            # A last batch of a few rows must not take a whole step, or those rows would decide the result.
            delta *= training.learning_rate / min(training.batch_size, batch.stop)
            _descend(active, inputs, delta, rows.scale, 1 - training.learning_rate * training.weight_decay)
    for slot, lesson in enumerate(lessons):
        weights[slot] -= lesson.start
    return weights


def _descend(network: Sequence[Layer], inputs: Sequence[Floats], delta: Floats, scale: float, kept: float) -> None:
    """Backpropagate `delta`, the step on the scores, and apply it in place to the `kept` share of each weight."""
    ones = np.ones((delta.shape[2], 1), np.float32)
    for depth in reversed(range(len(network))):
        (matrix, bias), step = network[depth], delta
        if depth:
            delta = matrix.mT @ step
            delta *= inputs[depth] > 0
        if kept != 1:
            matrix *= kept
            bias *= kept
        # A product with ones is several times quicker than NumPy's sum over a short last axis.
        bias -= step @ ones
        if depth == 0 and scale != 1:
            step *= scale
        if matrix[0].size < IN_PLACE_SIZE:
            matrix -= step @ inputs[depth].mT
            continue
        for weights, left, right in zip(matrix, inputs[depth], step, strict=True):
            # The transposes are Fortran-ordered views, which BLAS takes without a copy.
            flipped = not left.flags.f_contiguous
            sgemm(-1.0, left.T if flipped else left, right.T, beta=1.0, c=weights.T, trans_a=flipped, overwrite_c=True)


def _batches(sizes: list[int], batch_size: int) -> Iterator[tuple[slice, slice]]:
    """(slots, columns) of each step of an epoch, for falling sizes: all full batches, then each size's remainder."""
    done, active = 0, len(sizes)
    for size, equal in groupby(reversed(sizes)):
        full = size - size % batch_size
        for first in range(done, full, batch_size):
            yield slice(active), slice(first, first + batch_size)
        done, finished = full, len(list(equal))
        if full < size:
            yield slice(active - finished, active), slice(full, size)
        active -= finished
