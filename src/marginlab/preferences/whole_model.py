"""The whole Pyomo model behind a reduced solve, with the optimum's values in it."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.solving import paused_collector
from marginlab.solving.reduction.base_program import members
from marginlab.solving.reduction.row_model import Result, RowModel
from marginlab.solving.reduction.rows import shortfall


def model_values(result: Result) -> dict[str, dict[Any, float]]:
    """The solved model's values by variable. A reduced model's slacks belong to other rows."""
    left_out = () if result.whole else ("slack", "tie_slack")
    variables = (v for v in result.model.component_objects(pyo.Var) if v.name not in left_out)
    return {variable.name: variable.extract_values() for variable in variables}


def whole_model(rows: RowModel, result: Result, values: dict[str, dict[Any, float]]) -> Any:
    with paused_collector():
        batches = rows.every_row()
        model = rows.build(batches)
        for name, entries in values.items():
            model.find_component(name).set_values(entries, skip_validation=True)
        if not result.whole:
            short = np.concatenate([shortfall(b.matrix @ result.x, b.rows) for b in batches])
            slacks = members(model, "slack", "tie_slack")
            for slack, value in zip(slacks, np.maximum(short, 0).tolist(), strict=False):
                slack.set_value(value, skip_validation=True)
    return model
