"""MPS and LP files as Pyomo models, by HiGHS's reader."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import highspy
import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from marginlab.errors import InputError
from marginlab.files import read_text, suffix_of
from marginlab.solving import Mask, Vector
from marginlab_models import Matrix, dot

#: By suffix, that of the format. QPS is MPS with a quadratic objective.
_FORMATS = {".lp": ".lp", ".mps": ".mps", ".qps": ".mps"}
#: The smallest coefficient that HiGHS can be asked to keep.
_SMALLEST = 1e-12
#: A warning that part of the file is lost. Coefficients below the smallest do not count.
_LOSS = re.compile(r"WARNING:(?!.*tolerance).*ignor", re.IGNORECASE)
#: HiGHS overlooks how Xpress ("OBJSENSE MAXIMIZE") and PuLP ("*SENSE:Maximize") say this in MPS.
_MAXIMISES = re.compile(r"^(OBJSENSE\s+|\*SENSE:)MAX", re.IGNORECASE | re.MULTILINE)
#: An index as Gurobi and SCIP write it in LP, x[1,a]; and as HiGHS gets it, in hexadecimal.
_INDEX, _CODED_INDEX = re.compile(r"(?<=[\w\]])\[[^\s\]]*\]"), re.compile(r"\{(5b[0-9a-f]*5d)\}")
#: The LP keywords that begin a list of variables.
_LIST_KEYWORD = re.compile(r"gen(erals?)?|int(egers?)?|bin(ary|aries)?|semis?", re.IGNORECASE)


def model_format(path: Path) -> str | None:
    return _FORMATS.get(suffix_of(path))


@dataclass(frozen=True)
class ModelFile:
    """A file's content as arrays, which take far less room than its model."""

    title: str
    columns: Sequence[Any]
    rows: Sequence[Any]
    #: Each column's lower and upper bound, and each row's.
    bounds: Vector
    limits: Vector
    integer: Mask
    matrix: sparse.csr_array
    #: The objective is constant + cost·x + xᵀ quadratic x.
    constant: float
    cost: Vector
    quadratic: sparse.coo_array
    maximises: bool

    @classmethod
    def read(cls, path: Path) -> Self:
        text = read_text(path)
        read = _parsed(text, path)
        lp, hessian = read.lp_, read.hessian_
        n, m = lp.num_col_, lp.num_row_
        if not n:
            raise InputError(f"{path} holds no variables.")
        columns, rows = _names(lp.col_names_, n), _names(lp.row_names_, m)
        is_mps = model_format(path) != ".lp"
        if is_mps:
            _check_objective(text, path)
        else:
            _check_keywords(text, lp.col_names_, path)
        kinds, known = lp.integrality_, highspy.HighsVarType
        for name, kind in zip(columns, kinds, strict=False):
            if kind in (known.kSemiContinuous, known.kSemiInteger):
                raise InputError(f"{path}: {name} is semi-continuous. Write it with a binary.")
        quadratic = sparse.coo_array((n, n))
        if hessian.dim_:  # one triangle of Q in ½ xᵀQx
            quadratic = _sparse(hessian, n, n).tocoo()
            quadratic.data[quadratic.row == quadratic.col] /= 2
            quadratic.eliminate_zeros()
        return cls(
            path.name,
            columns,
            rows,
            np.column_stack([lp.col_lower_, lp.col_upper_]),
            np.column_stack([lp.row_lower_, lp.row_upper_]),
            np.array([kind == known.kInteger for kind in kinds] or [False] * n),
            _sparse(lp.a_matrix_, m, n).tocsr(),
            lp.offset_,
            np.array(lp.col_cost_),
            quadratic,
            lp.sense_ == highspy.ObjSense.kMaximize or (is_mps and bool(_MAXIMISES.search(text))),
        )

    def model(self) -> pyo.ConcreteModel:
        """The model, with ``x`` and ``row`` indexed by the file's names."""
        model = pyo.ConcreteModel(self.title)
        model.x = pyo.Var(self.columns)
        x = list(model.x.values())
        for variable, bounds, is_integer in zip(x, self.bounds.tolist(), self.integer, strict=True):
            variable.bounds = bounds
            variable.domain = pyo.Integers if is_integer else pyo.Reals

        model.row = pyo.Constraint(self.rows)
        bodies = Matrix(self.matrix, self.columns).times(model.x)
        for name, body, (lower, upper) in zip(self.rows, bodies, self.limits.tolist(), strict=True):
            model.row[name] = (body, lower) if lower == upper else (lower, body, upper)

        Q = self.quadratic
        terms = zip(Q.data.tolist(), Q.row.tolist(), Q.col.tolist(), strict=True)
        products = pyo.quicksum(value * x[i] * x[j] for value, i, j in terms)
        model.objective = pyo.Objective(
            expr=dot(self.cost.tolist(), x) + products + self.constant,
            sense=pyo.maximize if self.maximises else pyo.minimize,
        )
        return model


def _parsed(text: str, path: Path) -> Any:
    suffix = model_format(path) or ".mps"
    if suffix == ".lp":
        text = _INDEX.sub(lambda index: f"{{{index[0].encode().hex()}}}", text)
    highs, log = highspy.Highs(), []
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("small_matrix_value", _SMALLEST)
    highs.setOptionValue("large_matrix_value", np.inf)
    highs.cbLogging.subscribe(lambda event: log.append(event.message))
    with tempfile.TemporaryDirectory() as folder:
        # HiGHS goes by the suffix, in lower case, and takes no byte-order mark.
        copy = Path(folder, f"model{suffix}")
        copy.write_bytes(text.encode())
        failed = highs.readModel(str(copy)) == highspy.HighsStatus.kError
    faults = [line for line in log if line.startswith("ERROR") or _LOSS.match(line)]
    if failed or faults:
        cause = re.sub(r"^\w+: +", "", faults[0]) if faults else "it is no MPS or LP file"
        cause = _decoded(cause).replace(str(copy), str(path)).strip()
        raise InputError(f"HiGHS's reader cannot take {path} as it stands: {cause}")
    return highs.getModel()


def _check_objective(text: str, path: Path) -> None:
    """HiGHS takes the first free row, whichever the file names."""
    named = re.search(r"^OBJNAME\s+(\S+)", text, re.MULTILINE)
    first = re.search(r"^ +N\s+(\S+)", text, re.MULTILINE)
    if named and first and named[1] != first[1]:
        raise InputError(f"{path}: make the objective {named[1]} the first row of type N.")


def _check_keywords(text: str, columns: list[str], path: Path) -> None:
    """At the start of a line HiGHS reads such a name as the keyword, and drops its integrality."""
    for name in filter(_LIST_KEYWORD.fullmatch, columns):
        if re.search(rf"^[ \t]*{name}(\s|$)", text, re.MULTILINE):
            raise InputError(
                f"{path}: the variable {name} is also a keyword. Rename it, or use MPS."
            )


def _decoded(text: str) -> str:
    return _CODED_INDEX.sub(lambda code: bytes.fromhex(code[1]).decode(), text)


def _names(names: list[str], count: int) -> Sequence[Any]:
    return list(map(_decoded, names)) if len(set(names)) == count else range(count)


def _sparse(matrix: Any, rows: int, columns: int) -> sparse.csc_array:
    entries = np.array(matrix.value_, float), np.array(matrix.index_, int), matrix.start_
    return sparse.csc_array(entries, (rows, columns))
