"""``marginlab fit``: a classifier from a table, with an honest score."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

import marginlab as ml
from marginlab import files

from .options.problem import add_reading_arguments, reading_options
from .options.results import add_json_argument, add_report_arguments, check_report, write_report
from .options.words import NAMES, name_list, share
from .output import print_json, progress_bar, remark

if TYPE_CHECKING:
    import pandas as pd

_DEVIATION = ("mmd", "msd", "mclp", "mcqp")
#: Options that are parameters of an estimator, and exist only if they were given.
_MODEL = (
    *("formulation", "order", "C", "norm", "loss", "kernel", "gamma", "degree", "coef0"),
    *("scale", "orient", "shift", "b"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", help="a row for each record: CSV, TSV, xlsx or ods")
    parser.add_argument("-o", "--output", "--save", metavar="MODEL.json", help="save the model")
    add_json_argument(parser)
    add_report_arguments(parser)
    parser.add_argument(
        "--folds", type=int, default=5, help="for the score; 0 for none (default 5)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the folds (default 0)")

    table = parser.add_argument_group("the table")
    table.add_argument(
        "--label", "--target", metavar="COLUMN", help="the class (default: the last)"
    )
    names: dict[str, Any] = NAMES | {"default": []}
    table.add_argument("--ignore", **names, help="columns to leave out")
    table.add_argument("--text", **names, help="columns of codes that look like numbers")
    table.add_argument(
        "--ordinal",
        type=_levels,
        action="append",
        default=[],
        metavar="COLUMN=LOW,HIGH",
        help="a column's levels, lowest first",
    )
    table.add_argument("--classes", **names, help="the labels, lowest first, if they are ranked")
    table.add_argument(
        "--groups", metavar="COLUMN", help="records with one value here are held out together"
    )
    add_table_arguments(table)

    model = parser.add_argument_group(
        "the model",
        "Without any of these, order, C, scale and shift are chosen by an inner cross-validation.",
        argument_default=argparse.SUPPRESS,
    )
    model.add_argument("--formulation", type=str.lower, choices=("m1", "m2", "m3", *_DEVIATION))
    model.add_argument("--order", type=_order, help="the largest sets that interact, or 'full'")
    model.add_argument("--C", "-C", type=float, help="the price of overlap")
    model.add_argument("--norm", help="of M2's measure: 1, 2, inf, …, or group")
    model.add_argument(
        "--loss", help="of M1 and M2: hinge, huber or logistic (default when tuning); ramp"
    )
    model.add_argument("--kernel", type=str.lower, choices=("linear", "poly", "rbf"), help="for M3")
    for name, kind in (("gamma", float), ("degree", int), ("coef0", float)):
        model.add_argument(f"--{name}", type=kind, help="of the kernel")
    model.add_argument("--b", type=float, help=f"the critical value of {', '.join(_DEVIATION)}")
    model.add_argument(
        "--scale", choices=("range", "zscore", "none", "quantile", "blend", "learned")
    )
    model.add_argument(
        "--orient",
        nargs="?",
        const=True,
        choices=["both"],
        help="turn attributes to agree, or use both directions",
    )
    model.add_argument("--shift", type=float, help="also use each attribute raised by this much")

    other = parser.add_argument_group("for any model")
    other.add_argument(
        "--tune", action="store_true", help="choose what is not given of order, C, scale, shift"
    )
    other.add_argument(
        "--max-terms", type=int, metavar="N", help="a scorecard of at most this many terms"
    )
    other.add_argument(
        "--ordered", action="store_true", help="ranked classes: one score, with thresholds"
    )
    other.add_argument(
        "--monotone", action="store_true", help="higher values favour higher classes"
    )
    other.add_argument("--increasing", **names, help="the same, for these columns only")
    other.add_argument("--decreasing", **names, help="here lower values favour higher classes")
    other.add_argument("--balanced", action="store_true", help="give each class the same weight")
    other.add_argument("--solver", help="see `marginlab solvers`; also 'smo' for M3")
    other.add_argument("--time-limit", type=float, metavar="SECONDS", help="for each fit")
    other.add_argument("--gap", type=share, help="stop an integer search at this gap, such as 1%%")
    other.add_argument(
        "--accept-limit", action="store_true", help="take the best model found within the time"
    )


def add_table_arguments(parser: Any) -> None:
    """The options that ``fit`` and ``predict`` read a table with."""
    parser.add_argument("--id", metavar="COLUMN", help="a column that names the records")
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from marginlab.classifiers import read_training_table

    from .fit_output import as_document, print_assessment

    if arguments.output:
        files.check_output(arguments.output, [arguments.table])
    check_report(arguments, [arguments.table])
    X, y = read_training_table(
        arguments.table,
        label=arguments.label,
        ignore=arguments.ignore,
        text=[*arguments.text, *filter(None, [arguments.groups])],
        ordinal=dict(arguments.ordinal),
        classes=arguments.classes,
        identifier=arguments.id,
        **reading_options(arguments),
    )
    groups = _groups(arguments.groups, X) if arguments.groups else None
    classifier = _classifier(arguments, X, y)
    with progress_bar("Fitting", arguments.folds + 1) as advance:
        result = ml.assess(
            classifier,
            X,
            y,
            folds=arguments.folds,
            seed=arguments.seed,
            groups=groups,
            on_step=advance,
        )
    if arguments.output:
        ml.save_classifier(result.classifier, arguments.output, inputs=[arguments.table])
        remark(f"Saved the model as {arguments.output}.")
    if arguments.json:
        print_json(as_document(result))
    else:
        print_assessment(result)
    write_report(result, arguments, [arguments.table, arguments.output])


def _groups(column: str, X: pd.DataFrame) -> Any:
    """The column, which is taken out of the attributes. It may be the one that names records."""
    name = files.match_names([column], [*X, X.index.name], "column")[0]
    return X.pop(name) if name in X else X.index.to_series()


def _classifier(arguments: argparse.Namespace, X: pd.DataFrame, y: pd.Series) -> Any:
    given = {name: value for name, value in vars(arguments).items() if name in _MODEL}
    if given.get("norm") == "2":
        given["norm"] = 2
    if "kernel" in given:
        given.setdefault("formulation", "m3")
    classifier: Any
    if arguments.tune or not given:
        for name in given.keys() & {"order", "C", "scale"}:
            given[f"{name}s"] = [given.pop(name)]
        if given.get("formulation") in _DEVIATION:
            raise ml.InputError(f"--formulation {given['formulation']} means nothing with --tune.")
        classifier, what = ml.ChoquetClassifierCV(random_state=arguments.seed), "--tune"
    elif given.get("formulation") in _DEVIATION:
        classifier, what = ml.DeviationClassifier(), given["formulation"]
    else:
        classifier, what = ml.ChoquetClassifier(), given.get("formulation", "m2")
    if directions := _directions(arguments, X):
        given["monotone"] = directions
    for name in ("ordered", "max_terms", "gap", "accept_limit"):
        if (value := getattr(arguments, name)) is not None and value is not False:
            given[name] = value
    if (directions or arguments.ordered) and y.dtype.kind != "i" and not arguments.classes:
        labels = ",".join(sorted(y.unique())[:6])
        raise ml.InputError(
            f"This model needs the labels in order, lowest first: --classes {labels}?"
        )
    if unused := given.keys() - classifier.get_params().keys():
        raise ml.InputError(f"--{min(unused).replace('_', '-')} means nothing with {what}.")
    return classifier.set_params(
        missing="impute",
        class_weight="balanced" if arguments.balanced else None,
        solver=arguments.solver,
        time_limit=arguments.time_limit,
        **given,
    )


def _directions(arguments: argparse.Namespace, X: pd.DataFrame) -> dict[str, int]:
    up, down = (
        files.match_names(names, X, "column")
        for names in (arguments.increasing, arguments.decreasing)
    )
    if both := {*up} & {*down}:
        raise ml.InputError(f"The column {min(both)!r} cannot be both increasing and decreasing.")
    return dict.fromkeys(X if arguments.monotone else up, 1) | dict.fromkeys(down, -1)


def _levels(text: str) -> tuple[str, list[str]]:
    name, _, levels = text.partition("=")
    if len(name_list(levels)) < 2:
        raise argparse.ArgumentTypeError("write it as COLUMN=LOW,HIGH")
    return name.strip(), name_list(levels)


def _order(text: str) -> int | None:
    if text.lower() in ("full", "none", "all"):
        return None
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a whole number nor 'full'")
    return int(text)
