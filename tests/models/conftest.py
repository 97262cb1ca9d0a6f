from typing import Annotated

import pytest
from pydantic import TypeAdapter

from twinloop.data.dataset import Dataset
from twinloop.models import MODELS, Model


@pytest.fixture
def model_of():
    """A scenario's `model` key, resolved."""
    adapter = TypeAdapter(Annotated[Model, MODELS.validator])
    return lambda name, **parameters: adapter.validate_python({"name": name, **parameters})


@pytest.fixture
def dataset_of():
    return lambda rows: Dataset("made-up", rows.x.reshape(-1, *rows.shape), rows.y, rows.classes)
