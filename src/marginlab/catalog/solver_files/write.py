"""``export``: choose the format by the suffix, and write all of its files or none."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap
from pyomo.common.modeling import unique_component_name
from pyomo.core.base.matrix_constraint import MatrixConstraint
from pyomo.repn.plugins.nl_writer import NLWriter

from marginlab.errors import InputError
from marginlab.files import FilePath, Inputs, atomic_path
from marginlab.solving import classify, compile_model

from .lp import lp_lines
from .mps import mps_lines
from .named_program import name_program
from .names import Names, plain


def export(
    model: Any, path: FilePath, *, labels: Mapping[Any, str] | None = None, inputs: Inputs = ()
) -> dict[str, Any]:
    """Write a Pyomo model in the format of the suffix: .lp, .mps or .nl.

    An NL file holds no names, so they go into a .col and a .row file beside it.

    Names are ASCII, distinct and never keywords: ``w["Preis (€)"]`` becomes ``w(Preis_EUR)``. In LP
    and MPS, ``c_l_``, ``c_u_`` and ``c_e_`` mark a lower limit, an upper one and an equation, and a
    range is the rows ``r_l_`` and ``r_u_``. Fixed variables become numbers, except in special
    ordered sets, and the objective's constant is the cost of ``ONE_VAR_CONSTANT``.

    Args:
        labels: By constraint, words to stand in place of its index.
        inputs: Files that must not be overwritten.

    Returns:
        The variable, constraint or objective that each name in the file stands for.
    """
    path = Path(path)
    kind = path.suffix.lower()
    if kind not in (".lp", ".mps", ".nl"):
        raise InputError(f"Cannot write {path}: its name must end in .lp, .mps or .nl.")
    with ExitStack() as restore:
        originals = _ordinary_constraints(model, restore)
        compiled = compile_model(model)
        program, names = compiled.program, Names(ComponentMap(labels or {}))

        def name_of(component: Any) -> str:
            return names(originals.get(component, component))

        if kind == ".nl":
            _prepare_for_nl(model, path, restore)
            components = _write_nl(model, path, name_of, inputs)
        elif len(program.powers.row) or program.symbolic:
            raise InputError(
                f"Cannot write {path}: the format holds linear and quadratic terms only, and this "
                f"model is a {classify(program)}. Write a .nl file."
            )
        else:
            named = name_program(compiled, name_of)
            lines = lp_lines(named) if kind == ".lp" else mps_lines(named)
            with atomic_path(path, inputs=inputs) as draft, draft.open("w", newline="") as file:
                file.writelines(f"{line}\n" for line in lines)
            components = named.components
    return {name: originals.get(component, component) for name, component in components.items()}


def _write_nl(
    model: Any, path: Path, name_of: Callable[[Any], str], inputs: Inputs
) -> dict[str, Any]:
    found: dict[str, Any] = {}
    # No file is replaced until all three are written, so old names never go with a new model.
    with ExitStack() as drafts:
        col, row, nl = (
            drafts.enter_context(atomic_path(target, inputs=inputs))
            for target in (path.with_suffix(".col"), path.with_suffix(".row"), path)
        )
        try:
            with nl.open("w", newline="") as file:
                written = NLWriter().write(model, file, linear_presolve=False, scale_model=False)
        except (ValueError, RuntimeError, KeyError) as error:
            raise InputError(f"Cannot write {path}: {error}") from None
        rows = [*written.constraints, *written.objectives]
        for draft, components in ((col, written.variables), (row, rows)):
            named = {name_of(component): component for component in components}
            draft.write_text("".join(f"{name}\n" for name in named), newline="")
            found |= named
    return found


def _ordinary_constraints(model: Any, restore: ExitStack) -> ComponentMap:
    """Pyomo cannot walk a MatrixConstraint, so ordinary rows stand in for it meanwhile.

    Returns the row that each of them stands for.
    """
    originals = ComponentMap()
    is_model = isinstance(model, pyo.Block) and model.is_constructed()
    constraints = model.component_objects(pyo.Constraint, active=True) if is_model else ()
    for matrix in [c for c in constraints if isinstance(c, MatrixConstraint)]:
        block, rows = matrix.parent_block(), pyo.ConstraintList()
        block.add_component(unique_component_name(block, "matrix_rows"), rows)
        restore.callback(block.del_component, rows)
        # deactivate() would forget which of its rows were active.
        _set_meanwhile(restore, matrix, _active=False)
        for row in matrix.values():
            if row.active and (row.has_lb() or row.has_ub()):
                originals[rows.add((row.lower, row.body, row.upper))] = row
    return originals


def _prepare_for_nl(model: Any, path: Path, restore: ExitStack) -> None:
    # The NL writer copies the model's name into the file as it is, line breaks and all.
    _set_meanwhile(restore, model, _name=plain(model.local_name) or "model")
    ordered_sets = model.component_data_objects(pyo.SOSConstraint, active=True)
    members = [member for ordered_set in ordered_sets for member in ordered_set.get_variables()]
    if len(set(map(id, members))) < len(members):
        raise InputError(
            f"Cannot write {path}: the format puts a variable in one special ordered set at most, "
            "and this model's sets overlap. Write a .lp or .mps file."
        )
    # It also drops fixed variables, but one keeps its place in a special ordered set.
    for member in (member for member in members if member.fixed):
        _set_meanwhile(restore, member, _lb=member.value, _ub=member.value, fixed=False)


def _set_meanwhile(restore: ExitStack, target: Any, **values: Any) -> None:
    for name, value in values.items():
        restore.callback(setattr, target, name, getattr(target, name))
        setattr(target, name, value)
