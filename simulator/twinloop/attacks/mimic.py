from typing import Annotated

from pydantic import Field

from twinloop.arrays import Floats
from twinloop.attacks.contract import Attack, Sight
from twinloop.geometry import principal_offsets


class Mimic(Attack):
    """All send a copy of one honest update, so that its data outweighs the others'.

    The copy is of the xᵢ with the largest |(xᵢ − μ)·v|, where v is the direction in which the honest updates vary most
    (Karimireddy et al., 2022). The paper estimates v over the first rounds and then keeps its choice; here both are
    found in each round.
    """

    name = "mimic"

    position: Annotated[int, Field(ge=0)] | None = None
    """Copy this one of the honest updates instead, counting from 0 in sub-dataset order, and around at the end."""

    def poison_results(self, sight: Sight) -> Floats:
        position = principal_offsets(sight.benign).argmax() if self.position is None else self.position
        copied: Floats = sight.benign[position % len(sight.benign)]
        return copied
