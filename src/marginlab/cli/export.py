"""``marginlab export``: an instance's whole model as an LP, MPS or NL file."""

import argparse
from pathlib import Path
from typing import Any

from .instance_arguments import SOURCES, add_instance_arguments, load_instance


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
    from marginlab.files import check_output
    from marginlab.study import export

    from .output import console

    chosen, path = load_instance(arguments.source, arguments), arguments.output
    check_output(path, chosen.instance.files)
    model = chosen.model()
    export(model, path, labels=_pairs_by_row(model, chosen), inputs=chosen.instance.files)
    beside = ", with its names in .col and .row beside it" if path.suffix.lower() == ".nl" else ""
    console(stderr=True).print(f"Wrote {model.name} to {path}{beside}.")


def _pairs_by_row(model: Any, chosen: Any) -> dict[Any, str]:
    """Each margin row's pair of actions, where the rows are known to follow the pairs."""
    from marginlab.study import formulations

    ours = chosen.builder is None or chosen.builder in [f.builder for f in formulations().values()]
    if chosen.problem is None or not ours or model.component("margin") is None:
        return {}
    actions, pairs = chosen.problem.actions.tolist(), chosen.instance.make()["pairs"].tolist()
    rows = zip(model.margin.values(), pairs, strict=True)
    return {row: f"{actions[better]} over {actions[worse]}" for row, (better, worse) in rows}
