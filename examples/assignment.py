"""Choose an assignment of crews to jobs by asking "this or that?", on a plain Pyomo model.

The data are made up, and the decision maker is simulated.
"""

import numpy as np
import pyomo.environ as pyo

import marginlab as ml
from marginlab.elicitation import SimulatedDecisionMaker

crews, jobs = range(8), range(8)
cost, hours, quality = (
    np.random.default_rng(1)
    .integers([[[200]], [[4]], [[1]]], [[[900]], [[40]], [[10]]], (3, 8, 8))
    .tolist()
)

model = pyo.ConcreteModel()
model.x = pyo.Var(crews, jobs, within=pyo.Binary)
model.one_job = pyo.Constraint(crews, rule=lambda m, i: sum(m.x[i, j] for j in jobs) == 1)
model.one_crew = pyo.Constraint(jobs, rule=lambda m, j: sum(m.x[i, j] for i in crews) == 1)


def total(table):
    return sum(table[i][j] * model.x[i, j] for i in crews for j in jobs)


dialogue = ml.Elicitation(
    model,
    objectives={"cost": total(cost), "hours": total(hours), "quality": total(quality)},
    minimize=["cost", "hours"],
)

# An hour is worth 25 in cost to this planner, and a point of quality 60.
planner = SimulatedDecisionMaker(dialogue, {"cost": 1, "hours": 25, "quality": 60})
while (question := dialogue.next_question()) is not None:
    dialogue.answer(answer := planner.choose(question))
    print(f"{question.first} or {question.second}? {answer}; regret ≤ {dialogue.max_regret:.4f}")

print("Proved best:" if dialogue.proved else "Recommended:", dialogue.best)
dialogue.best.apply(model)
print({i: j for i in crews for j in jobs if model.x[i, j].value == 1})
