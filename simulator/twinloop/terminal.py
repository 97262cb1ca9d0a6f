"""What the terminal shows. Users' text is never read as markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str = "", console: Console = out) -> None:
    console.print(text, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*row)
    # A log file has no width to respect.
    (out if out.is_terminal else Console(markup=False, emoji=False, width=1000)).print(table)


@contextmanager
def progress_bar(total: int, done: int) -> Iterator[Callable[[float], None]]:
    """Yields a function that advances the bar by a number of runs. A log file gets a line every half minute."""
    columns = [
        TextColumn("Run {task.completed:.0f}/{task.total}"),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("elapsed,"),
        TimeRemainingColumn(),
        TextColumn("left"),
    ]
    live = err.is_terminal or err.is_jupyter
    with Progress(
        *columns, console=err, transient=True, disable=not live, refresh_per_second=4, speed_estimate_period=600
    ) as bar:
        task = bar.add_task("", total=total, completed=done)
        logged = bar.get_time()

        def advance(runs: float) -> None:
            nonlocal logged
            bar.advance(task, runs)
            if not live and bar.get_time() > logged + 30:
                logged = bar.get_time()
                err.print(bar.get_renderable())

        yield advance
