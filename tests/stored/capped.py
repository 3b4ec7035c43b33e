import pyomo.environ as pyo

from marginlab_models import soft_margin

CAP = 0.5


def capped(differences, *, C, cone, norm):
    model = soft_margin(differences, C=C, cone=cone, norm=norm)
    model.cap = pyo.Constraint(expr=sum(model.w.values()) <= CAP)
    return model
