"""The poster's four autoencoders in torch. One network serves every latent size.

In training, each row's code is cut to a random length (nested dropout; Rippel et al., 2014). So the first k numbers
are a code by themselves, and one training gives the whole curve.
"""

from math import sqrt

import numpy as np
import torch
from torch import Tensor, nn

from twinloop.arrays import Floats, Ints
from twinloop.methods import networks
from twinloop.methods.intrinsic_dimension.linear import Pca
from twinloop.methods.intrinsic_dimension.sample import Sample
from twinloop.methods.intrinsic_dimension.settings import Autoencoding
from twinloop.models.device import one_thread
from twinloop.streams import derive

ACTIVATIONS = {"linear": nn.Identity, "relu": nn.ReLU, "sigmoid": nn.Sigmoid, "silu": nn.SiLU, "tanh": nn.Tanh}
MOST_FEATURES = 256
"""The networks see the strongest linear components. What lies beyond so many counts as error at every size."""


def learned_errors(sample: Sample, variant: str, settings: Autoencoding, restart: int) -> Floats:
    """Held-out mean squared error at latent sizes 0, 1, 2 and so on, from one training.

    `regularized` penalizes the squares of the code and of the decoder's weights, `sparse` the code's absolute values,
    and `variational` the Kullback-Leibler divergence of a Gaussian code from the standard one.
    """
    pca = Pca.fit(sample.split[0])
    scale = sqrt(pca.variances[:MOST_FEATURES].mean())
    fitted, held = (networks.tensor(pca.codes(rows, MOST_FEATURES) / scale) for rows in sample.split)
    features, seed = fitted.shape[1], derive(sample.seed, "autoencoder", restart)
    largest, activation = min(settings.largest, features), ACTIVATIONS[settings.activation]
    encoder = networks.dense(features, settings.width, settings.width, 2 * largest, activation=activation)
    decoder = networks.dense(largest, settings.width, settings.width, features, activation=activation)
    both = networks.seeded(nn.ModuleList([encoder, decoder]), seed)
    masks = torch.ones(largest, largest).tril()
    draws = networks.generator(seed, "codes")

    def loss(batch: Ints, done: float) -> Tensor:
        rows, mask = fitted[batch], masks[torch.randint(largest, (len(batch),), generator=draws)]
        code, log_variance = encoder(rows).chunk(2, dim=1)
        penalty = torch.zeros(())
        if variant == "regularized":
            weights = sum(part.square().sum() for part in decoder.parameters()) / settings.width
            penalty = (code * mask).square().sum(dim=1).mean() + weights
        elif variant == "sparse":
            penalty = (code * mask).abs().sum(dim=1).mean()
        elif variant == "variational":
            penalty = ((code.square() + log_variance.exp() - log_variance - 1) * mask).sum(dim=1).mean() / 2
            code = code + (log_variance / 2).exp() * torch.randn(code.shape, generator=draws)
        return nn.functional.mse_loss(decoder(code * mask), rows) + settings.penalty * penalty

    networks.train(
        both.parameters(), loss, rows=len(fitted), steps=settings.steps, seed=seed, batch_size=256, learning_rate=6e-3
    )
    with torch.no_grad(), one_thread():
        code = encoder(held)[:, :largest]
        errors = np.array([float((decoder(code * mask) - held).square().sum(dim=1).mean()) for mask in masks])
    linear = pca.errors(sample.split[1])
    return np.r_[linear[0], errors * scale**2 / sample.x.shape[1] + linear[features]]
