"""Read a Pyomo model with an unbuilt dense quadratic as a KernelProgram."""

from typing import Any

import numpy as np
from scipy import sparse

from marginlab.errors import InputError
from marginlab.solving import Vector
from marginlab_models import Multipliers, Part, QuadraticForm, as_gram, unbuilt_part

from ..dual.kernel import KernelProgram
from ..route import NotReducible
from .base import compile_base, load_values, load_when_built


class KernelReading:
    """The program in the form's variables x, and the way back to the model's components."""

    def __init__(self, model: Any, parts: list[Part], form: QuadraticForm) -> None:
        self.variable, box = form.variable, unbuilt_part(form.variable)
        for part in parts:
            if part is not form and not (part is box and isinstance(box, Multipliers)):
                part.build()
        self.box = box if isinstance(box, Multipliers) and not box.built else None
        size = len(form.factors)
        self.compiled, prices = compile_base(model, [form], kept=[self.box] if self.box else [])
        program, price = self.compiled.program, prices[form][0]
        # The program's columns are the variables themselves, or stand for linear forms in them.
        if self.box:
            columns = self.compiled.columns_of(self.box.placeholders)
            terms = np.reshape(self.box.forms, (-1, size))[columns >= 0]
            columns, lower, upper = columns[columns >= 0], np.zeros(size), self.box.upper
        else:
            columns = self.compiled.columns_of(form.variable.values())
            terms = sparse.eye_array(size, format="csr")
            lower, upper = (np.append(b, np.nan)[columns] for b in (program.lower, program.upper))
        if not (
            price > 0
            and len(columns) == program.columns
            and np.isfinite([lower, upper]).all()
            and not (len(program.curved_rows) or program.ordered_sets or program.integer.any())
            and (program.row_lower == program.row_upper).all()
        ):
            raise NotReducible("it is more than a convex quadratic over a box, with equations")
        try:
            K = np.asarray(as_gram(form.K))
        except InputError:
            raise NotReducible("its quadratic is not convex") from None
        #: From x to the values of the compiled model's variables.
        self.terms = terms = terms[np.argsort(columns)]
        cost, E = program.cost @ terms, program.matrix.dense(program.rows, len(columns)) @ terms
        self.problem = KernelProgram(
            K, form.factors, 2 * price, cost, program.constant, lower, upper, E, program.row_lower
        )

    def load(self, x: Vector) -> None:
        if self.box:
            load_when_built(self.box, x)
        else:
            load_values(self.variable.values(), x)
