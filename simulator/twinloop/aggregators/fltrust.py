import numpy as np

from twinloop.aggregators.contract import Aggregator, View
from twinloop.arrays import Floats
from twinloop.geometry import combine, length, lengths


class FLTrust(Aggregator):
    """Trust each update as far as it points the way of the server's own.

    With g the server's update on its trusted sample and tᵢ = max(0, cos(xᵢ, g)), the result is
    Σ tᵢ·(‖g‖ / ‖xᵢ‖)·xᵢ / Σ tᵢ (Cao et al., 2021). It is 0 if no update is trusted.
    """

    name = "fltrust"

    def aggregate(self, updates: Floats, view: View) -> Floats:
        reference, norms = view.reference(), lengths(updates)
        directions = np.divide(updates, np.where(norms, norms, 1)[:, None], out=np.empty_like(updates))
        trust = np.maximum(directions @ (reference / length(reference)), 0).astype(np.float64)
        if not trust.sum() > 0:
            view.warnings.append("fltrust trusted no result in some round, so the model stayed as it was.")
            return np.zeros(updates.shape[1], updates.dtype)
        return combine(trust * length(reference) / trust.sum(), directions)
