"""Which runs are rivals along some axes of a study: those that differ in nothing else."""

import re

import pandas as pd

from marginlab.errors import InputError

from ..axes import as_word
from .table import RUN


def competitors(runs: pd.DataFrame, axes: list[str]) -> pd.Series:
    """Each run's value on these axes. It is missing for a run that has no such setting."""
    values = runs[axes].replace("", None)
    if len(axes) == 1:
        return values[axes[0]]
    words = values.map(as_word, na_action="ignore").to_numpy(object)
    return pd.Series([", ".join(row[pd.notna(row)]) or None for row in words], runs.index)


def problem_names(runs: pd.DataFrame, axes: list[str], instances: bool = True) -> pd.DataFrame:
    """The runs' names without these axes, which rivals share.

    Among formulations, one that takes no norm is listed under each norm that its instance has.
    Without ``instances``, the instances keep their whole names, so that two are never rivals.
    """
    names = runs[RUN].copy()
    for axis in axes:
        if axis in RUN:
            names[axis] = ""
        else:
            for column in ["formulation", "solver", *(["instance"] if instances else [])]:
                shorter = {name: _without(axis, name) for name in names[column].unique()}
                names[column] = names[column].map(shorter)
    if "formulation" in axes:
        bare = names["norm"] == ""
        norms = names.loc[~bare, ["instance", "norm"]].drop_duplicates().set_index("instance")
        repeated = names[bare].drop(columns="norm").join(norms, on="instance")
        names = pd.concat([names[~bare], repeated.fillna({"norm": ""})]).sort_index()
    return names


def problem_numbers(runs: pd.DataFrame, axes: list[str], instances: bool) -> pd.Series:
    """A number for each of ``problem_names``. Among the axes, the class keeps problems apart."""
    names = problem_names(runs, axes, instances)
    if "problem_class" in axes:
        names["class"] = runs["problem_class"]
    return names.groupby(list(names)).ngroup()


def check_axes(runs: pd.DataFrame, axes: list[str]) -> None:
    if axes == ["solver"]:  # one solver alone still has a profile and a table
        return
    if not axes:
        raise InputError("Name an axis to compare, such as solver or formulation.")
    names = problem_names(runs, axes).assign(rival=competitors(runs, axes))
    if not (names.groupby(RUN)["rival"].nunique() > 1).any():
        raise InputError(
            f"No two runs differ only in {' and '.join(axes)}, so there is nothing to compare. "
            "Compare solver, formulation, norm, or a setting that one entry gives as a list."
        )


def _without(setting: str, name: str) -> str:
    """A name such as soft_margin(C=1, p=2), less one of its settings."""
    key = re.escape(setting.removesuffix("_setting"))
    rest = re.sub(rf"(, |(?<=\()){key}=([^,()]|\([^()]*\))*", "", name)
    return rest.replace("(, ", "(").removesuffix("()")
