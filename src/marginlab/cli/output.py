"""What every command prints with. Users' names are data here, never markup."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table
from rich.text import Text


def console(*, stderr: bool = False) -> Console:
    """A console for results, or with ``stderr`` for progress and remarks."""
    # Piped output has no width, and wrapping it would split names and numbers.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def remark(text: str) -> None:
    console(stderr=True).print(text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """Print a table for people: numbers to the right and to six digits, all else as text."""
    cells = [list(row) for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for j, name in enumerate(header):
        numeric = any(isinstance(row[j], int | float) for row in cells)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*(Text(f"{c:.6g}" if isinstance(c, float) else str(c)) for c in row))
    if title:
        console().print(title, style="bold")
    console().print(table)


def print_json(document: Any) -> None:
    """Print a result for programs."""
    print(json.dumps(document, indent=2, allow_nan=False))


@contextmanager
def progress_bar(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """A bar on a terminal's stderr. What this yields counts a step, or takes the count so far."""
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done=None: bar.update(task, completed=done, advance=done is None)
