"""The whole Pyomo model behind a reduced solve, with the optimum's values in it."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.solving import paused_collector
from marginlab.solving.reduction.base_program import members
from marginlab.solving.reduction.row_model import Result, RowModel
from marginlab.solving.reduction.rows import shortfall


def whole_model(rows: RowModel, result: Result) -> Any:
    if result.whole:
        return result.model
    with paused_collector():
        batches = rows.every_row()
        model = rows.build(batches)
        for variable in result.model.component_objects(pyo.Var):
            if (
                variable.local_name not in ("slack", "tie_slack")
                or variable.parent_block() is not result.model
            ):
                twin = model.find_component(variable.name)
                for index, entry in variable.items():
                    twin[index].set_value(entry.value, skip_validation=True)
        slacks = members(model, "slack", "tie_slack")
        values = np.concatenate([shortfall(b.matrix @ result.x, b.rows) for b in batches])
        for slack, value in zip(slacks, np.maximum(values, 0).tolist(), strict=False):
            slack.set_value(value, skip_validation=True)
    return model
