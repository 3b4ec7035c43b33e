"""``marginlab export``: an instance's whole model as an LP, MPS or NL file."""

import argparse
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import files

from .options.instance import SOURCES, add_instance_arguments, load_model
from .output import remark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="INSTANCE", help=SOURCES)
    parser.add_argument(
        "--output", "-o", type=Path, required=True, metavar="FILE", help="a .lp, .mps or .nl file"
    )
    add_instance_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    files.check_output(path := arguments.output)
    model, instance, problem = load_model(arguments)
    labels = {} if problem is None else _pairs_by_row(model, instance.make(), problem.actions)
    ml.export(model, path, labels=labels, inputs=instance.files)
    beside = ", with its names in .col and .row beside it" if path.suffix.lower() == ".nl" else ""
    remark(f"Wrote {model.local_name} to {path}{beside}.")


def _pairs_by_row(model: Any, data: Any, actions: Any) -> dict[Any, str]:
    """Each margin row's pair of actions, if the rows hold the pairs' differences in their order."""
    from pyomo.repn import generate_standard_repn

    differences, actions, labels = data["differences"], actions.tolist(), {}
    margin, weights = getattr(model, "margin", ()), getattr(model, "w", ())
    if len(margin) != len(differences) or list(weights) != list(differences):
        return {}
    rows = zip(model.margin.values(), differences.to_numpy(), data["pairs"].tolist(), strict=True)
    for row, difference, (better, worse) in rows:
        form = generate_standard_repn(row.body, quadratic=False)
        on = dict(zip(map(id, form.linear_vars), form.linear_coefs, strict=True))
        written = [on.get(id(w), 0.0) for w in model.w.values()]
        if written not in (difference.tolist(), (-difference).tolist()):
            return {}
        labels[row] = f"{actions[better]} over {actions[worse]}"
    return labels
