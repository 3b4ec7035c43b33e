"""The formulations, found in marginlab_models and described by their own docstrings."""

import inspect
import pkgutil
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Self

import marginlab_models
from marginlab.errors import InputError
from marginlab.files import match_names
from marginlab.reduction import Builder

from .latex import program_as_latex

#: A summary, a source, one indented block of mathematics, and notes.
_DOCSTRING = re.compile(r"(.+?)\n\nSource: (.+?)\n\n((?: {4}[^\n]*(?:\n|$))+)(.*)", re.DOTALL)
#: The source of a formulation that one of the two papers states.
_IN_PAPERS = re.compile(r"(Carrizosa|Yan).*? \(\d{4}\), .+")
_PAGE = """\
# Formulations

Each is a function of `marginlab_models` that returns an unsolved Pyomo model, and each source links
to its file. `marginlab show NAME` adds its arguments, symbols and notes. This page is made from the
docstrings by `marginlab show --markdown`.

- Carrizosa, *Deriving Weights in Multiple-Criteria Decision Making with Support Vector Machines*,
  TOP 14(2), 2006, 399–424.
- Yan, Chen, Shi, Wang and Huang, *Using Non-Additive Measure for Optimization-Based Nonlinear
  Classification*, American Journal of Operations Research 2(3), 2012, 364–373.

Our copies lack some formulas, so a "reconstructed" model follows the prose and the standard
literature.

Ω is the [cone](models.md#the-cone) of admissible weights ω, and R(ω) a power of their
[norm](models.md#norms) γ. dₖ is the better action's scores less the worse one's, and eᵢ the same
for an indifference. A record has a label y = ±1, attributes x or f, and
[Choquet features](../models/marginlab_models/choquet/features.py) z, so z·μ is its integral. c says
how many times a row counts.
"""


@dataclass(frozen=True)
class Formulation:
    name: str
    builder: Callable[..., Any]
    summary: str
    source: str
    mathematics: str
    notes: str

    @classmethod
    def of(cls, builder: Callable[..., Any]) -> Self:
        """Read the docstring of a builder, ours or a copy of one."""
        parts = _DOCSTRING.fullmatch(inspect.getdoc(builder) or "")
        if parts is None:
            raise InputError(
                f"The docstring of {builder.__name__} needs a summary, a 'Source:' line and an "
                "indented block of mathematics, with an empty line after each."
            )
        summary, source = (" ".join(part.split()) for part in parts.group(1, 2))
        mathematics = textwrap.dedent(parts[3]).strip()
        return cls(builder.__name__, builder, summary, source, mathematics, parts[4].strip())

    @property
    def file(self) -> str:
        module = self.builder.__module__
        if module.startswith("marginlab_models."):
            return f"models/{module.replace('.', '/')}.py"
        return inspect.getfile(self.builder)

    @property
    def signature(self) -> str:
        signature = inspect.signature(self.builder)
        bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        return f"{self.name}{inspect.Signature(bare)}"

    def text(self) -> str:
        source = f"Source: {self.source}\nFile: {self.file}"
        block = textwrap.indent(self.mathematics, "    ")
        parts = (self.signature, self.summary, block, self.notes.replace("``", ""), source)
        return "\n\n".join(filter(None, parts))

    def latex(self) -> str:
        """The mathematics as a display, which needs the package amsmath."""
        return f"\\[\n{program_as_latex(self.mathematics)}\n\\]"

    def _repr_latex_(self) -> str:
        return f"$${program_as_latex(self.mathematics)}$$"


def formulations() -> dict[str, Formulation]:
    """Every builder of marginlab_models by name: each function whose docstring names a source."""
    return {formulation.name: formulation for formulation in _discover()}


@cache
def _discover() -> list[Formulation]:
    found = []
    for entry in pkgutil.walk_packages(marginlab_models.__path__, "marginlab_models."):
        for name, value in vars(import_module(entry.name)).items():
            public = inspect.isfunction(value) and not name.startswith("_")
            if public and value.__module__ == entry.name and "Source: " in (value.__doc__ or ""):
                found.append(Formulation.of(value))
    # The papers' own models come first, by equation.
    stated = {f.name: f.source.rstrip(".") for f in found if _IN_PAPERS.fullmatch(f.source)}
    return sorted(found, key=lambda f: (f.name not in stated, stated.get(f.name, f.file), f.name))


def as_markdown() -> str:
    """The page docs/formulations.md."""
    return _PAGE + "".join(
        f"\n## {f.name}\n\n{f.summary} Source: [{f.source.rstrip('.')}](../{f.file}).\n\n"
        f"```math\n{program_as_latex(f.mathematics)}\n```\n"
        for f in formulations().values()
    )


def find_builder(given: Any, own: Mapping[str, Builder]) -> Builder:
    """A name only ever selects a builder that is already loaded."""
    if callable(given):
        return given
    known = {name: entry.builder for name, entry in formulations().items()} | dict(own)
    try:
        return known[match_names([given], known, "formulation")[0]]
    except InputError as error:
        advice = "Pass one of your own from Python, or with --builder FILE.py."
        raise InputError(f"{error} {advice}") from None
