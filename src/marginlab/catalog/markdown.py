"""The manual's page of formulations."""

from .formulation import formulations
from .latex import program_as_latex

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


def as_markdown() -> str:
    """The page docs/formulations.md."""
    return _PAGE + "".join(
        f"\n## {f.name}\n\n{f.summary} Source: [{f.source.rstrip('.')}](../{f.file}).\n\n"
        f"```math\n{program_as_latex(f.mathematics)}\n```\n"
        for f in formulations().values()
    )
