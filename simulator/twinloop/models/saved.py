"""A trained model as one NPZ file: its weights, its encoder and its settings. No pickle and no code goes into it."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zipfile import BadZipFile

import numpy as np
from pydantic import TypeAdapter, ValidationError

from twinloop.arrays import Floats
from twinloop.data.encoding import Encoder
from twinloop.errors import InputError
from twinloop.models import MODELS, Model
from twinloop.models.dense import Logistic
from twinloop.models.estimator import OwnEstimator

if TYPE_CHECKING:
    from twinloop.models.classifier import TrainedModel

FORMAT = 1


def save_model(model: Model, weights: Floats, encoder: Encoder, classes: Sequence[str]) -> bytes:
    """The content of a file for `load_model`."""
    # Its weights are all there is to a linear estimator, so it loads without the user's code.
    settings = (Logistic() if isinstance(model, OwnEstimator) else model).model_dump(mode="json")
    header = {"format": FORMAT, "model": settings, "classes": classes, "shape": encoder.shape, "table": encoder.table}
    file = io.BytesIO()
    np.savez(file, header=json.dumps(header), weights=weights, offset=encoder.offset, spread=encoder.spread)
    return file.getvalue()


def load_model(source: str | Path | bytes, model: Any = None) -> TrainedModel:
    """The model that a `dml` run saved, as a fitted scikit-learn classifier of raw rows.

    A file never makes code run. If the run trained your own module or Model, pass it again as `model`: the object, or
    a reference such as "net.py:make". It gets the parameters that the run gave it.
    """
    from twinloop.models.classifier import TrainedModel

    name = "The saved model" if isinstance(source, bytes) else str(source)
    try:
        file = io.BytesIO(source if isinstance(source, bytes) else Path(source).expanduser().read_bytes())
        with np.load(file) as arrays:
            header = json.loads(str(arrays["header"]))
            if header["format"] != FORMAT:
                raise InputError(f"{name} has format {header['format']}, and this version reads {FORMAT}. Upgrade.")
            table = header["table"] and {key: found and tuple(found) for key, found in header["table"].items()}
            encoder = Encoder(tuple(header["shape"]), arrays["offset"], arrays["spread"], table)
            weights, classes, settings = arrays["weights"], tuple(header["classes"]), dict(header["model"])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    except ValueError, TypeError, KeyError, EOFError, RuntimeError, BadZipFile:
        raise InputError(f"{name} is not a whole model file. A `dml` run with `save_model: true` writes one.") from None
    if not np.isfinite(weights).all():
        raise InputError(f"{name} has weights that overflowed in training, so it predicts nothing.")
    trained = TrainedModel(_rebuilt(settings, model, name), weights, encoder, classes)
    if (size := len(trained.model.initial(trained.rows(np.zeros((1, len(encoder.offset)))), 0))) != len(weights):
        raise InputError(f"{name} has {len(weights):,} weights, and {trained.model.label} has {size:,}.")
    return trained


def _rebuilt(settings: dict[str, Any], given: Any, name: str) -> Model:
    is_own = settings.pop("code", None) or settings.get("name") not in MODELS.members
    if is_own and given is None:
        raise InputError(f"{name} was trained with your own {settings.get('name')}. Pass that again as `model`.")
    adapter: TypeAdapter[Model] = TypeAdapter(Annotated[Model, MODELS.validator])
    try:
        return adapter.validate_python({**settings, "name": given} if is_own else settings)
    except ValidationError as error:
        raise InputError(f"{name} cannot be rebuilt. {error.errors()[0]['msg']}") from None
