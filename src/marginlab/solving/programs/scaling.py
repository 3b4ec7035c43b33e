"""Natural units for a program's variables, rows and objective.

Solvers work to absolute tolerances, and drop or reject extreme coefficients. A program whose
numbers are far from 1 is therefore solved, and checked, in these units.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .program import Entropies, Powers, Program, Vector, joined, totals, where

#: Sizes within this factor of 1 trouble no solver.
_HARMLESS = 1e4
#: A cost this far below the largest is what rounding left of a 0.
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Units:
    """The typical size of each variable, and of each row with the objective last."""

    column: Vector
    row: Vector
    trivial: bool = False

    @classmethod
    def ones(cls, program: Program) -> Units:
        return cls(np.ones(program.columns), np.ones(program.rows + 1), trivial=True)

    def with_objective(self, size: float) -> Units:
        return Units(self.column, np.append(self.row[:-1], 2.0 ** np.round(np.log2(size))))

    def apply(self, program: Program) -> Program:
        """The program in these units."""
        if self.trivial:
            return program
        c, r = self.column, self.row
        linear, products, (first, second) = program.linear, program.products, program.products[1:3]
        powers, growth, logs = program.powers, program.exponentials, program.entropies
        in_columns = replace(
            program,
            linear=linear._replace(value=linear.value * c[linear.column]),
            products=products._replace(value=products.value * c[first] * c[second]),
            powers=powers._replace(value=powers.value * c[powers.column] ** powers.exponent),
            exponentials=growth._replace(rate=growth.rate * c[growth.column]),
            entropies=Entropies(*logs[:2], logs.rate * c[logs.column], logs.value * c[logs.column]),
        )
        return in_columns.with_terms(
            lambda terms: terms._replace(value=terms.value / r[terms.row]),
            lower=program.lower / c,
            upper=program.upper / c,
            row_lower=program.row_lower / r[:-1],
            row_upper=program.row_upper / r[:-1],
            constant=program.constant / r[-1],
            start=None if program.start is None else program.start / c,
        )

    @property
    def extreme(self) -> bool:
        """Whether solvers' own scaling is likelier to fail than to beat ours."""
        return not self.trivial and bool(
            np.abs(np.log10(np.append(self.column, self.row))).max() > 6
        )

    @property
    def dual(self) -> Vector:
        """The unit of each row's dual value."""
        return self.row[-1] / self.row[:-1]


def natural_units(program: Program) -> Units:
    """Sizes that follow from the right-hand sides and bounds, as powers of 2 to keep all digits."""
    limit = _largest_finite(program.row_lower, program.row_upper)
    row, column, degree, value = _terms(program)
    size = np.abs(value)
    numbers = np.concatenate([size, limit[limit > 0], [1.0]])
    if program.symbolic or (numbers.max() < _HARMLESS and numbers.min() > 1 / _HARMLESS):
        return Units.ones(program)

    # The rows of a cone share the unit of its first.
    head = np.arange(program.rows + 1)
    head[program.cones.row] = program.cones.head
    np.maximum.at(limit, program.cones.head, limit[program.cones.row])
    row = head[row]
    with np.errstate(divide="ignore", invalid="ignore"):
        log_size = np.log2(size)
        log_row = np.append(np.where(limit > 0, np.log2(limit), np.nan), np.nan)
        log_column = np.where(program.integer, 0.0, np.nan)
        log_column[program.exponentials.column] = -np.log2(np.abs(program.exponentials.rate))
        boxed = np.isfinite(program.lower) & np.isfinite(program.upper)
        reach = np.log2(_largest_finite(program.lower, program.upper))
        reach[~boxed | ~np.isfinite(reach)] = np.nan
        # A variable is as large as it must be to matter in the rows whose size is known. Rows
        # without a right-hand side learn their size from it, and pass it on to other variables.
        for rounds_left in (2, 1, 0):
            wanted = (log_row[row] - log_size) / degree
            known = np.flatnonzero(~np.isnan(wanted))
            count = np.bincount(column[known], minlength=program.columns)
            mean = totals(column[known], wanted[known], program.columns) / count
            log_column = np.where(np.isnan(log_column), np.fmin(mean, reach), log_column)
            if last := not rounds_left or not np.isnan(log_column[column]).any():
                log_column = np.nan_to_num(log_column)
                # A penalised variable stays small, even if its coefficients would need it large.
                priced = row == program.rows
                penalty = priced & (degree > 1) & ~program.integer[column]
                if penalty.any():
                    usual = np.median((log_size + degree * log_column[column])[priced])
                    most = (usual + 10 - log_size[penalty]) / degree[penalty]
                    np.minimum.at(log_column, column[penalty], most)
                log_column = np.round(log_column)
            term = log_size + degree * log_column[column]
            log_row = np.full(program.rows + 1, np.nan)
            np.fmax.at(log_row, row, term)
            costs = term[row == program.rows]
            costs = costs[costs > costs.max(initial=-np.inf) + np.log2(_ROUNDING)]
            log_row[-1] = (costs.min() + costs.max()) / 2 if last and len(costs) else np.nan
            if last:
                break

    log_row = np.round(np.nan_to_num(log_row))[head]
    if np.abs(np.concatenate([log_row, log_column])).max() < np.log2(_HARMLESS):
        return Units.ones(program)
    # A quotient of two units must not overflow, even for a row of denormal numbers.
    return Units(2.0 ** np.clip(log_column, -500, 500), 2.0 ** np.clip(log_row, -500, 500))


def _terms(program: Program) -> Powers:
    """Each term in a single variable, as a power of it."""
    linear, products, growth = program.linear, program.products, program.exponentials
    row, column, _, value = where(products, products.first == products.second)
    terms = [
        Powers(linear.row, linear.column, np.ones(len(linear.row)), linear.value),
        # In its variable's unit of 1 / rate, an exponential is about as large as its slope at 0.
        Powers(growth.row, growth.column, np.ones(len(growth.row)), growth.rate * growth.value),
        Powers(row, column, np.full(len(row), 2.0), value),
        program.powers,
        program.entropies._replace(rate=np.ones(len(program.entropies.row))),
    ]
    return joined(terms)


def _largest_finite(lower: Vector, upper: Vector) -> Vector:
    sizes = np.abs([lower, upper])
    sizes[sizes == np.inf] = 0
    return sizes.max(axis=0)
