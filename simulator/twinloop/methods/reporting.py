"""What the reports of these kinds share."""

import pandas as pd

from twinloop.results.blocks import Block
from twinloop.results.tables import Results
from twinloop.results.text import describe


def swept(results: Results) -> list[str]:
    """The keys that tell points apart, but for the method."""
    return [key for key in results.keys if key != "method"]


def applied(results: Results, name: str, content: str) -> list[Block]:
    """The pointer to the files that `apply` gave."""
    rows = [
        [describe(entry.columns), results.file(record.id, name).relative_to(results.folder).as_posix()]
        for entry, record in results.stored
        if name in record.file_names
    ]
    text = f"Each run wrote the rows of the apply file back, {content}."
    return [Block("applied", "Your rows", text, table=pd.DataFrame(rows, columns=["run", "file"]))] if rows else []
