"""The manual's page of formulations."""

from .formulation import equation_of, formulations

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
        (*place, f"[`{f.name}`](#{f.name})", f.file)
        for f in everything
        if (place := equation_of(f))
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
