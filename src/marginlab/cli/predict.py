"""``marginlab predict``: a saved classifier's verdict on each record of a table."""

import argparse
import warnings

import marginlab as ml
from marginlab import files

from .fit import add_table_arguments
from .options.problem import reading_options
from .options.results import add_json_argument
from .output import print_json, remark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a file from `marginlab fit --output`")
    parser.add_argument("table", help="records with the model's columns, in any order")
    parser.add_argument("-o", "--output", metavar="FILE", help="write CSV, TSV, xlsx or JSON")
    add_json_argument(parser)
    parser.add_argument(
        "--explain",
        nargs="?",
        const="attribute",
        choices=("attribute", "set"),
        help="add what each attribute, or each set, contributed",
    )
    add_table_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from marginlab.classifiers import read_new_table

    inputs = [arguments.model, arguments.table]
    if arguments.output:
        files.check_tables(arguments.output, inputs)
    classifier = ml.load_classifier(arguments.model)
    X = read_new_table(
        arguments.table, classifier, identifier=arguments.id, **reading_options(arguments)
    )
    with (
        files.reading(arguments.table),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        verdicts = pd.DataFrame({"prediction": classifier.predict(X)}, X.index)
        if classifier.binary_problems_.joint:
            verdicts["score"] = classifier.measure_.integral(classifier.scaled(X)).to_numpy()
        elif len(classifier.classes_) == 2:
            verdicts["score"] = classifier.decision_function(X)
        chances = X[[]]
        if hasattr(classifier, "predict_proba"):
            chances = pd.DataFrame(classifier.predict_proba(X), X.index, classifier.classes_)
        parts = classifier.explain(X, arguments.explain) if arguments.explain else X[[]]
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        remark(message)
    if absent := int(X.isna().sum().sum()):
        remark(f"Missing values, each filled in with a typical one: {absent:,}.")
    if parts.index.nlevels > 1:
        verdicts["rival"] = parts.index.get_level_values("rival")
    parts = parts.set_axis(X.index).rename(columns=str)

    shown = chances
    if classifier.binary_problems_.joint and len(chances.columns):  # lowest class first
        shown = chances.iloc[:, next(iter(classifier.binary_problems_)).argsort()]
    table = pd.concat([verdicts, shown.rename(columns="P({})".format), parts], axis=1)
    if arguments.output:
        ml.write_tables(arguments.output, {"predictions": table}, inputs=inputs)
        remark(f"Wrote {len(table):,} predictions to {arguments.output}.")
    if arguments.json:
        names = [None if pd.isna(name) else name for name in X.index.tolist()]
        document = {"classes": classifier.classes_.tolist(), "records": names}
        document |= {f"{name}s": column.tolist() for name, column in verdicts.items()}
        if len(chances.columns):
            document["probabilities"] = chances.to_numpy().tolist()
        print_json(
            document | ({"contributions": parts.to_dict("list")} if arguments.explain else {})
        )
    elif not arguments.output:
        # A rich table takes seconds for each ten thousand rows.
        print(
            table.reset_index(allow_duplicates=True).to_string(
                index=False, float_format="{:.6g}".format
            )
        )
