"""The report's pointer to the files that `apply` gave."""

import pandas as pd

from twinloop.results.blocks import Block
from twinloop.results.tables import Results
from twinloop.results.text import describe


def applied(results: Results, name: str, content: str) -> list[Block]:
    rows = [
        [describe(entry.columns), results.file(record.id, name).relative_to(results.folder).as_posix()]
        for entry, record in results.stored
        if name in record.file_names
    ]
    text = f"Each run wrote the rows of the apply file back, {content}."
    return [Block("applied", "Your rows", text, table=pd.DataFrame(rows, columns=["run", "file"]))] if rows else []
