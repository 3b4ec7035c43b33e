"""A line on the terminal that says what a long solve is doing."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def progress() -> Iterator[None]:
    """Show the current step and the time so far, on a terminal's stderr or in a notebook.

    The steps are INFO records of the logger "marginlab", for those who would rather log them.
    """
    if not sys.stderr.isatty() and "ipykernel" not in sys.modules:
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as line:
        task = line.add_task("Solving", total=None)

        class Handler(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                line.update(task, description=record.getMessage())

        log, handler = logging.getLogger("marginlab"), Handler()
        level = log.level
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            yield
        finally:
            log.removeHandler(handler)
            log.setLevel(level)
