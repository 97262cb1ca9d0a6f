"""The paper's encoding: numbers as they are, and each category as a whole number."""

import numpy as np

from twinloop.arrays import Floats
from twinloop.data import frames
from twinloop.data.dataset import Table
from twinloop.data.encoding import Encoder
from twinloop.methods.study import Inputs, Study


class CodedStudy(Study):
    """For a target that is trained on this encoding. The second model still gets the standard one."""

    def prepare(self, x: Table, raw: Table) -> Inputs:
        return Inputs(raw, self.encoder.transform(x), coded(x, self.encoder))


def coded(x: Table, encoder: Encoder) -> Floats:
    """(rows, columns). Categories count from 0 in sorted order, and one that training lacked is −1.

    A missing number is the training mean.
    """
    if encoder.table is None:
        flat = np.asarray(x, np.float32).reshape(len(x), -1)
        return np.where(np.isnan(flat), encoder.offset.astype(np.float32), flat)
    given, means = frames.by_name(x, encoder.columns), dict(zip(encoder.sources, encoder.offset, strict=True))
    columns = [
        np.nan_to_num(frames.numbers(given[name]), nan=means[position])
        if categories is None
        else frames.codes(given[name], categories)
        for position, (name, categories) in enumerate(encoder.table.items())
    ]
    return np.column_stack(columns).astype(np.float64)
