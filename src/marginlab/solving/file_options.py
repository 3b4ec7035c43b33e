"""Solver options that come from a user's file, which must never load, run or overwrite anything."""

import re
from typing import Any

from marginlab.errors import InputError

from .solvers import find_solver

_NAMES_A_FILE = re.compile(r"file|lib|dir$|path|exec", re.IGNORECASE)


def check_option(solver: str, name: str, value: Any) -> None:
    """Refuse an option by which a file could make a solver load, run or overwrite another file."""
    known = find_solver(solver)
    # Any other solver is a program, and its options become words of a command.
    linked = known.package is not None or known.name == "scip"
    word = isinstance(value, str) and re.fullmatch(r"[\w+-]*", value)
    harmless = isinstance(value, int | float) or (word and (linked or value in ("", "on", "off")))
    if not harmless or _NAMES_A_FILE.search(name) or not re.fullmatch(r"\w[\w/.-]*", name):
        raise InputError(
            f"The option {name} = {value!r} of {solver} could name a file or a program, so a file "
            "may not set it. Pass it from Python."
        )
