"""The estimator as a scikit-learn class."""

from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data
from threadpoolctl import threadpool_limits

from twinloop.methods.intrinsic_dimension.estimation import combined, pieces
from twinloop.methods.intrinsic_dimension.sample import FEWEST_ROWS, Sample
from twinloop.methods.intrinsic_dimension.settings import ESTIMATORS, Autoencoding
from twinloop.methods.parameters import check_method, seed_of, validated


class IntrinsicDimension(BaseEstimator):  # type: ignore[misc]
    """Estimates how many numbers it takes to describe a row. `X` is a table of numbers, or an array of images.

    `method` is one of the scenario's. `autoencoder` is a dictionary of the scenario's `autoencoder` keys, for the
    methods that train networks. After `fit`:

    - `dimension_`: the estimate; the number of features if there is no knee.
    - `basis_`: 'linear knee', 'local knee', 'knee', 'chord', 'neighbors' (approximate) or 'no knee'.
    - `errors_`: the held-out mean squared error at latent sizes 0, 1, 2 and so on.
    """

    def __init__(self, method: str = "auto", *, autoencoder: dict[str, Any] | None = None, random_state: int = 0):
        self.method = method
        self.autoencoder = autoencoder
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is not used."""
        check_method(self.method, ESTIMATORS)
        settings = validated(Autoencoding, self.autoencoder or {})
        x = validate_data(self, X, allow_nd=True, ensure_min_samples=FEWEST_ROWS)
        with threadpool_limits(1):
            sample = Sample.of(x, seed_of(self.random_state))
            estimate = combined([function(sample) for function in pieces(self.method, settings)], x[0].size)
        self.dimension_, self.basis_, self.errors_ = estimate.dimension, estimate.basis, estimate.errors
        return self
