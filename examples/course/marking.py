"""Marks an answer. A check tests properties of the answer, and holds no solution to copy."""

import traceback

import numpy as np
import pyomo.environ as pyo

import marginlab as ml

#: By exercise: a function that raises ``Wrong``, or returns a remark on the right answer.
CHECKS = {}


class Wrong(Exception):
    """The message tells the student what is wrong, without giving the answer away."""


class Unanswered(Exception):
    """The answer is still ``...``."""


def exercise(number):
    def register(function):
        CHECKS[number] = function
        return function

    return register


def check(number, *answer):
    """Print a verdict. No answer stops the notebook, so "Run all" always reaches the end."""
    judge = CHECKS[number]
    try:
        verdict = "correct. " + judge(*map(given, answer))
    except Unanswered:
        verdict = "not answered yet."
    except Wrong as wrong:
        verdict = f"not yet. {wrong}"
    print(f"Exercise {number}: {verdict}")


def need(condition, message):
    if not condition:
        raise Wrong(message)


def given(answer):
    parts = answer if isinstance(answer, tuple | list) else [answer]
    if any(part is ... for part in parts):
        raise Unanswered
    return answer


def call(function, *arguments):
    """Run a student's function, and turn its failure into a message that names the line."""
    need(callable(function), "Pass the function itself, without calling it.")
    try:
        result = function(*[a.copy() if hasattr(a, "copy") else a for a in arguments])
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        place = f" in `{frames[0].line}`" if frames and frames[0].line else ""
        raise Wrong(f"Your function raised {type(error).__name__}{place}: {error}") from None
    need(result is not None, "Your function returned nothing. Is `return` missing?")
    return given(result)


def numbers(answer, shape, what):
    """The answer as an array of floats. None in ``shape`` stands for any length."""
    try:
        values = np.asarray(answer, dtype=float)
    except (TypeError, ValueError):
        raise Wrong(f"Expected {what}, but got {answer!r}.") from None
    fits = values.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, values.shape, strict=True)
    )
    need(fits and values.size, f"Expected {what}, but got something of shape {values.shape}.")
    need(np.isfinite(values).all(), f"Expected {what}, but got {values}, which is not finite.")
    return values


def solved(model, *classes):
    """Solve a student's model, which must belong to one of these problem classes."""
    need(isinstance(model, pyo.ConcreteModel), "Return the Pyomo model itself, unsolved.")
    try:
        solution = ml.solve(model, time_limit=20)
    except ml.MarginlabError as error:
        raise Wrong(f"Your model could not be solved: {error}") from None
    need(
        solution.problem_class in classes,
        f"Your model's class is {solution.problem_class}, and it should be {classes[0]}.",
    )
    need(
        solution.status == "optimal",
        f"Your model ended {solution.status}. Look at the objective's sense, the direction of "
        "each row, and the variables' domains.",
    )
    return solution


def close(first, second, tolerance=1e-5):
    return np.allclose(first, second, rtol=tolerance, atol=tolerance / 100)


def show(values):
    return np.array2string(np.asarray(values), separator=", ", formatter={"all": "{:.4g}".format})
