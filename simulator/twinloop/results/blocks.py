"""What a kind's report is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Block:
    """A section of the report: a title, a paragraph, and a figure or a table."""

    name: str
    """The stem of the figure's files, and the section's anchor."""
    title: str
    text: str = ""
    draw: Callable[[Figure], object] | None = None
    """Sizes and fills an empty figure. It is called under the report's style."""
    table: pd.DataFrame | None = None
    """Cells as text."""
