"""The classifiers that this kind adds to the common ones: two with an embedding, and the second learner."""

from typing import Annotated, Any

from numpy.typing import NDArray
from pydantic import Field

from twinloop.errors import InputError
from twinloop.methods.classifiers import Classifier
from twinloop.methods.own import Classifiers
from twinloop.scenario.schema import Count

SHORTEST_SIDE = 6


def as_images(x: Any) -> NDArray[Any] | None:
    """A view of shape (rows, height, width, channels), or None if the rows are no images."""
    if x.ndim not in (3, 4):
        return None
    images: NDArray[Any] = x[..., None] if x.ndim == 3 else x.transpose(0, 2, 3, 1) if x.shape[1] <= 4 else x
    return images if min(images.shape[1:3]) >= SHORTEST_SIDE and images.shape[3] <= 4 else None


class Shaped(Classifier):
    """Takes encoded rows in their own shape, so that images stay images."""


class Mlp(Classifier):
    """A network with one hidden layer, which is its embedding."""

    name = "mlp"
    hidden: Count = 128
    """The width of the hidden layer."""
    epochs: Count = 30
    """Passes over the labeled rows. Under 1,000 rows train as long as 1,000 would."""

    def build(self, seed: int) -> Any:
        from twinloop.methods.u3dal.perceptron import Perceptron

        return Perceptron(self.hidden, self.epochs, seed)


class Cnn(Shaped):
    """A small convolutional network for images. Its last hidden layer is its embedding."""

    name = "cnn"
    epochs: Count = 20
    """Passes over the labeled rows. Under 1,000 rows train as long as 1,000 would."""

    def build(self, seed: int) -> Any:
        from twinloop.methods.u3dal.convnet import ConvNet

        return ConvNet(self.epochs, seed)

    def check(self, x: Any, classes: Any) -> None:
        if as_images(x) is None:
            raise InputError(f"cnn needs images of at least {SHORTEST_SIDE} × {SHORTEST_SIDE} pixels. Use mlp.")


class Kernel(Shaped):
    """Kernel ridge regression. It sees images as histograms of oriented gradients and coarse colors."""

    name = "kernel"
    penalty: Annotated[float, Field(ge=0.01)] = 0.1
    """What is added to the kernel's diagonal."""

    def build(self, seed: int) -> Any:
        from twinloop.methods.u3dal.kernel import KernelRidge

        return KernelRidge(self.penalty)


MODELS = Classifiers(Mlp, Cnn, default=Mlp)
SECOND_MODELS = Classifiers(Kernel, Mlp, Cnn, default=Kernel)
