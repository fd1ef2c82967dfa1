"""Printing for people. Names from users' files stay plain text: no markup, no escape codes."""

import contextlib
import logging
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jaxgear.methods.base import Progress

_UNLIMITED_WIDTH = 10_000


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(text: str = "") -> None:
    print(printable(text))


def complain(text: str) -> None:
    """Print one line on standard error."""
    print(f"jaxgear: {printable(' '.join(text.splitlines()))}", file=sys.stderr)


class _Complaints(logging.Handler):
    """Prints a warning that many recordings share for the first, and then only their number."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._counts: Counter[str] = Counter()

    def emit(self, record: logging.LogRecord) -> None:
        if warning := getattr(record, "warning", None):
            self._counts[warning] += 1
        if not warning or self._counts[warning] == 1:
            complain(record.getMessage())

    def sum_up(self) -> None:
        for warning, count in self._counts.items():
            if count > 1:
                complain(f"{count - 1} more recording(s): {warning}")


@contextlib.contextmanager
def showing_warnings() -> Iterator[None]:
    """Print what the library logs, once, whatever handlers other libraries have installed."""
    log, handler = logging.getLogger("jaxgear"), _Complaints()
    log.addHandler(handler)
    log.propagate = False
    try:
        with warnings.catch_warnings():
            # A full or read-only cache folder only costs time, and JAX warns of it at every step.
            warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation")
            yield
    finally:
        handler.sum_up()
        log.removeHandler(handler)
        log.propagate = True


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table, wrapped to fit a terminal but never in a file or pipe."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        grid.add_column(Text(printable(heading)), overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    # Rich would answer a closed pipe by exiting without a word.
    with console.capture() as captured:
        console.print(grid)
    print(captured.get())


@contextlib.contextmanager
def progress() -> Iterator["Progress"]:
    """Yield a callback that shows a bar while standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn()
    with bars.Progress(
        *columns,
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:
        task = display.add_task("Starting", total=None)
        yield lambda stage, done, total: display.update(
            task, description=printable(stage), completed=done, total=total
        )
