"""The concrete autoencoder (Balin, Abid and Zou, 2019): the features from which the others are best rebuilt."""

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.methods.robusta.network import Adam
from twinloop.streams import stream

STEPS = 1500
BATCH = 128
HOT, COLD = 3.0, 0.1


def concrete(x: Floats, y: Ints, size: int, seed: int) -> Ints:
    """Each of `size` units reads a Gumbel-softmax mix of the features, which cools until it is one feature.

    A linear decoder rebuilds the row from the units. The classes play no part. Units that settle on the same
    feature are given different ones, so that the subset has its full size.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.special import softmax

    rng = stream(seed, "concrete")
    x = x - x.mean(axis=0)
    logits, decoder = np.zeros((2, size, x.shape[1]), np.float32)
    selecting, decoding = Adam(logits), Adam(decoder)
    decoder[:] = rng.uniform(-1, 1, decoder.shape) / size**0.5
    for step in range(STEPS):
        temperature = HOT * (COLD / HOT) ** (step / STEPS)
        noisy = (logits - np.log(1e-20 - np.log(rng.random(logits.shape, np.float32) + 1e-20))) / temperature
        # The floor keeps denormal numbers out of the products.
        mix = np.exp(np.maximum(noisy - noisy.max(axis=1, keepdims=True), -25))
        mix /= mix.sum(axis=1, keepdims=True)
        rows = x[rng.integers(len(x), size=BATCH)]
        units = rows @ mix.T
        error = units @ decoder - rows
        slope = (error @ decoder.T).T @ rows
        slope -= np.einsum("ij,ij->i", slope, mix)[:, None]
        selecting.step(slope * mix / temperature, 0.03)
        decoding.step(units.T @ error, 0.01)
    chosen: Ints = linear_sum_assignment(softmax(logits, axis=1), maximize=True)[1]
    return chosen
