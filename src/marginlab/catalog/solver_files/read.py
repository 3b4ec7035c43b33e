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
        read = _parsed(path)
        lp, hessian = read.lp_, read.hessian_
        n, m = lp.num_col_, lp.num_row_
        if not n:
            raise InputError(f"{path} holds no variables.")
        columns, rows = _names(lp.col_names_, n), _names(lp.row_names_, m)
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
            lp.sense_ == highspy.ObjSense.kMaximize,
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


def _parsed(path: Path) -> Any:
    highs, log = highspy.Highs(), []
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("small_matrix_value", _SMALLEST)
    highs.setOptionValue("large_matrix_value", np.inf)
    highs.cbLogging.subscribe(lambda event: log.append(event.message))
    with tempfile.TemporaryDirectory() as folder:
        # HiGHS goes by the suffix, in lower case, and takes no byte-order mark.
        copy = Path(folder, f"model{model_format(path) or '.mps'}")
        copy.write_bytes(read_text(path).encode())
        failed = highs.readModel(str(copy)) == highspy.HighsStatus.kError
    faults = [text for text in log if text.startswith("ERROR") or _LOSS.match(text)]
    if failed or faults:
        cause = re.sub(r"^\w+: +", "", faults[0]) if faults else "it is no MPS or LP file"
        cause = cause.replace(str(copy), str(path)).strip()
        raise InputError(f"HiGHS's reader cannot take {path} as it stands: {cause}")
    return highs.getModel()


def _names(names: list[str], count: int) -> Sequence[Any]:
    return names if len(set(names)) == count else range(count)


def _sparse(matrix: Any, rows: int, columns: int) -> sparse.csc_array:
    entries = np.array(matrix.value_, float), np.array(matrix.index_, int), matrix.start_
    return sparse.csc_array(entries, (rows, columns))
