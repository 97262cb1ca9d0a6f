"""What the terminal shows. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator, Sequence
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


class Bar:
    """The progress of a sweep. A log file gets a line every half minute."""

    def __init__(self, progress: Progress, total: int, done: int) -> None:
        self._progress = progress
        self._task = progress.add_task("", total=total, completed=done, failed="")
        self._logged = progress.get_time()
        self._failed = 0

    def advance(self, runs: float) -> None:
        self._progress.advance(self._task, runs)
        if self._progress.disable and self._progress.get_time() > self._logged + 30:
            self._logged = self._progress.get_time()
            err.print(self._progress.get_renderable())

    def fail(self) -> None:
        self._failed += 1
        self._progress.update(self._task, failed=f", {self._failed} failed")


@contextmanager
def progress_bar(total: int, done: int) -> Iterator[Bar]:
    columns = [
        TextColumn("Run {task.completed:.0f}/{task.total}{task.fields[failed]}"),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("elapsed,"),
        TimeRemainingColumn(),
        TextColumn("left"),
    ]
    live = err.is_terminal or err.is_jupyter
    with Progress(
        *columns, console=err, transient=True, disable=not live, refresh_per_second=4, speed_estimate_period=600
    ) as progress:
        yield Bar(progress, total, done)
