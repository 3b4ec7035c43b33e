"""Calling a user's own adapter, which may change its arguments, fail or answer in any shape."""

import time
import traceback
from dataclasses import replace
from pathlib import Path

import numpy as np

from marginlab.errors import InputError, MarginlabError, suggestion

from ..programs.program import Program
from ..solution import Status
from .base import Adapter, Claim, Settings


def solve(name: str, adapter: Adapter, program: Program, settings: Settings) -> Claim:
    # The answer is checked against the program, so the adapter gets a copy.
    arrays = {k: v.copy() for k, v in vars(replace(program)).items() if isinstance(v, np.ndarray)}
    given = program.with_terms(lambda terms: type(terms)(*map(np.copy, terms)), **arrays)
    start = time.perf_counter()
    try:
        claim = adapter(given, settings)
    except MarginlabError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        claim = Claim(Status.ERROR, f"{type(error).__name__} in {place}: {error}")
    seconds = time.perf_counter() - start

    if not isinstance(claim, Claim):
        raise InputError(f"The adapter {name} must return a Claim, not {type(claim).__name__}.")
    if claim.status not in list(Status):
        hint = suggestion(claim.status, list(map(str, Status)))
        raise InputError(f"The adapter {name} gave the unknown status {claim.status!r}. {hint}")
    x, y = (None if v is None else np.array(v, dtype=float).ravel() for v in (claim.x, claim.y))
    for symbol, values, size in (("x", x, program.columns), ("y", y, program.rows)):
        if values is not None and len(values) != size:
            what = "columns" if symbol == "x" else "rows"
            raise InputError(
                f"The adapter {name} gave {len(values)} values of {symbol} for {size} {what}."
            )
    return replace(claim, status=Status(claim.status), x=x, y=y, seconds=claim.seconds or seconds)
