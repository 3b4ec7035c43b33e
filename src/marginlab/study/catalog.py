"""The formulations, found in marginlab_models and described by their own docstrings."""

from __future__ import annotations

import inspect
import pkgutil
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import marginlab_models
from marginlab.errors import InputError

from .latex import program_as_latex

#: A summary, a source, one indented block of mathematics, and notes.
_DOCSTRING = re.compile(r"(.+?)\n\nSource: (.+?)\n\n((?: {4}[^\n]*(?:\n|$))+)(.*)", re.DOTALL)
_EQUATION = re.compile(r"(.+? \(\d{4}\)), (.+)")


@dataclass(frozen=True)
class Formulation:
    name: str
    builder: Callable[..., Any]
    summary: str
    source: str
    mathematics: str
    notes: str

    @classmethod
    def of(cls, builder: Callable[..., Any]) -> Formulation:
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
    return sorted(found, key=lambda f: (not _equation(f), _equation(f) or (f.file,), f.name))


def _equation(formulation: Formulation) -> tuple[str, str] | None:
    """The paper and the place in it, for a formulation that one of the two papers states."""
    parts = _EQUATION.fullmatch(formulation.source.rstrip("."))
    return (parts[1], parts[2]) if parts and parts[1].startswith(("Carrizosa", "Yan")) else None


_PAGE = """\
# Formulations

Each formulation is a function in `marginlab_models` that returns an unsolved Pyomo model.
`marginlab show NAME` prints one, and `--latex` gives its mathematics as LaTeX. This page is made
from the docstrings by `marginlab show --markdown > docs/formulations.md`.

- Carrizosa, *Deriving Weights in Multiple-Criteria Decision Making with Support Vector Machines*,
  TOP 14(2), 2006, 399–424.
- Yan, Chen, Shi, Wang and Huang, *Using Non-Additive Measure for Optimization-Based Nonlinear
  Classification*, American Journal of Operations Research 2(3), 2012, 364–373.

Our copies of the papers lack some of their formulas. A model marked "reconstructed" follows the
prose and the standard literature.

Ω is the cone of admissible weights, and γ a norm on the weights. R(ω) is Σ|ωⱼ|^q for the ℓq norm
with finite q, and γ(ω) for ℓ∞ and polyhedral norms.

## From the papers to the files

| Paper | Equation | Name | File |
|---|---|---|---|
"""
#: What the papers state outside any one model.
_PARTS = (
    ("Carrizosa (2006)", "1.5, nonnegative weights", "Cone", "cone"),
    ("Carrizosa (2006)", "1.6, a ratio", "Cone.ratio", "cone"),
    ("Carrizosa (2006)", "1.7, a share", "Cone.share", "cone"),
    ("Carrizosa (2006)", "1.8, indifference", "Cone.indifferent", "cone"),
    ("Carrizosa (2006)", "1.9, an ordinal criterion", "Cone.ordinal", "cone"),
    ("Carrizosa (2006)", "the norm γ and its dual", "Norm", "norms"),
    ("Yan et al. (2012)", "the Choquet integral as z·μ", "choquet_features", "choquet/features"),
    ("Yan et al. (2012)", "the kernels of M3", "gram_matrix", "choquet/kernels"),
)


def as_markdown() -> str:
    """The page docs/formulations.md."""
    everything = formulations().values()
    rows = [
        (*place, f"[`{f.name}`](#{f.name})", f.file) for f in everything if (place := _equation(f))
    ]
    rows += [(*row[:2], f"`{row[2]}`", f"models/marginlab_models/{row[3]}.py") for row in _PARTS]
    table = (f"| {' | '.join(row[:3])} | [{row[3]}](../{row[3]}) |\n" for row in sorted(rows))
    sections = (
        f"\n## {f.name}\n\n{f.summary}\n\n```text\n{f.signature}\n\n{f.mathematics}\n```\n\n"
        + "".join(f"{_in_markdown(part)}\n\n" for part in [f.notes] if part)
        + f"Source: {_in_markdown(f.source)} File: [{f.file}](../{f.file}).\n"
        for f in everything
    )
    return _PAGE + "".join(table) + "".join(sections)


def _in_markdown(text: str) -> str:
    return text.replace("``", "`").replace("*", r"\*")
