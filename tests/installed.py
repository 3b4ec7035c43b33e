"""Test cases for solvers that do not install everywhere."""

import pytest

from marginlab.solving import find_solver

COMMERCIAL = ("gurobi", "cplex", "xpress")


def if_installed(*cases):
    """Each case is a solver's name, or a tuple that starts with one."""
    rows = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [
        pytest.param(
            *row,
            marks=pytest.mark.skipif(
                find_solver(row[0]).version is None, reason=f"{row[0]} is not installed"
            ),
        )
        for row in rows
    ]
