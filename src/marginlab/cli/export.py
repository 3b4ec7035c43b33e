"""``marginlab export``: an instance's whole model as an LP, MPS or NL file."""

import argparse
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import files

from .instance_arguments import SOURCES, add_instance_arguments, load_instance
from .output import remark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="INSTANCE", help=SOURCES)
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        required=True,
        metavar="FILE",
        help="ending in .lp, .mps or .nl",
    )
    add_instance_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    chosen, path = load_instance(arguments.source, arguments), arguments.output
    files.check_output(path, chosen.instance.files)
    model = chosen.model()
    ml.export(model, path, labels=_pairs_by_row(model, chosen), inputs=chosen.instance.files)
    beside = ", with its names in .col and .row beside it" if path.suffix.lower() == ".nl" else ""
    remark(f"Wrote {model.name} to {path}{beside}.")


def _pairs_by_row(model: Any, chosen: Any) -> dict[Any, str]:
    """Each margin row's pair of actions, if the rows hold the pairs' differences in their order."""
    from pyomo.repn import generate_standard_repn

    if chosen.problem is None or not (hasattr(model, "margin") and hasattr(model, "w")):
        return {}
    data, labels = chosen.instance.make(), {}
    actions, differences = chosen.problem.actions.tolist(), data["differences"]
    if len(model.margin) != len(differences) or list(model.w) != list(differences):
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
