"""``marginlab show``: the formulations, one's mathematics, or an instance's size and duals."""

import argparse
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import catalog, study

from .options.instance import (
    SOURCES,
    add_instance_arguments,
    chosen_builder,
    load_builders,
    load_model,
)
from .options.problem import load_problem
from .options.words import given_options
from .output import print_json, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="WHAT", help=f"a formulation's name; or {SOURCES}"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--latex", action="store_true", help="print the mathematics as LaTeX")
    form.add_argument("--json", action="store_true", help="print JSON instead of tables")
    form.add_argument(
        "--markdown", action="store_true", help="print the manual's page of formulations"
    )
    parser.add_argument(
        "--duals", action="store_true", help="solve a decision problem, and price its statements"
    )
    parser.add_argument(
        "--all", action="store_true", help="with --duals: also those that cost nothing"
    )
    add_instance_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from marginlab.errors import suggestion

    known, source = ml.formulations(), arguments.source
    is_word = source is not None and source.isidentifier() and not Path(source).is_file()
    own = load_builders(arguments.builder) if is_word else {}
    if source is None:
        _show_formulations(list(known.values()), arguments)
    elif source in own:
        _show_formulations([catalog.Formulation.of(own[source])], arguments)
    elif is_word and source.lower() in known:
        _show_formulations([known[source.lower()]], arguments)
    elif is_word and source not in study.GENERATORS and not Path(source).exists():
        hint = suggestion(source, known)
        raise ml.InputError(f"There is no formulation or file {source!r}. {hint}")
    elif arguments.latex or arguments.markdown:
        raise ml.InputError("--latex and --markdown are for formulations, such as m2.")
    else:
        (_show_duals if arguments.duals else _show_instance)(arguments)


def _show_formulations(chosen: list[Any], arguments: argparse.Namespace) -> None:
    if arguments.duals:
        raise ml.InputError("--duals needs a decision problem: marginlab show problem.toml --duals")
    if arguments.markdown:
        print(catalog.as_markdown(), end="")
    elif arguments.latex:
        print("\n\n".join(f"% {f.name}: {f.source}\n{f.latex()}" for f in chosen))
    elif arguments.json:
        keys = ("summary", "source", "signature", "mathematics", "notes", "file")
        print_json(
            {f.name: {key: getattr(f, key) for key in keys} | {"latex": f.latex()} for f in chosen}
        )
    elif arguments.source:
        print(chosen[0].text())
    else:
        print_table(
            ["name", "what it finds", "source"], [(f.name, f.summary, f.source) for f in chosen]
        )


def _show_instance(arguments: argparse.Namespace) -> None:
    from marginlab import solving

    model = load_model(arguments)[0]
    program = solving.compile_model(model).program
    problem_class = solving.solved_class(program)
    preferred = solving.preferred_solvers(problem_class, program)
    facts = {
        "formulation": model.local_name,
        **study.model_size(program),
        "integer_variables": int(program.integer.sum()),
        "suitable_solvers": solving.suitable_solvers(problem_class),
        "tried_in_order": [solver.name for solver in preferred if solver.version],
    }
    if arguments.json:
        print_json(facts)
        return
    for name, value in facts.items():
        text = f"{value:,}" if isinstance(value, int) else value
        print(f"{name.replace('_', ' '):19}{', '.join(text) if isinstance(text, list) else text}")
    if not facts["suitable_solvers"]:
        print(solving.what_would_work(problem_class))


def _show_duals(arguments: argparse.Namespace) -> None:
    source = Path(arguments.source)
    if study.kind_of_file(source, given_options(arguments)) != "preferences":
        raise ml.InputError(
            "--duals needs a problem file, or a table with preferences (--prefer, …)."
        )
    if arguments.set:
        raise ml.InputError("With --duals the model's settings are --norm, --C and --p, not --set.")
    builder = chosen_builder(arguments, load_builders(arguments.builder))
    loaded = load_problem(source, arguments)
    with ml.progress():
        fit = ml.learn_weights(loaded.problem, formulation=builder, **loaded.settings)
    table = _dual_table(fit, everything=arguments.all)
    if arguments.json:
        print_json(
            {"objective": fit.objective, "margin": fit.margin, "duals": study.as_records(table)}
        )
        return
    print(f"The objective is {fit.objective:.6g}, and the margin {fit.margin:.6g}.\n")
    cells = table.to_numpy(object, na_value="").tolist()
    print_table([name.replace("_", " ") for name in table], cells)
    print("\nA dual is the rate at which the objective moves as that statement is tightened.")
    if "margin_cost" in table:
        print("Its margin cost is the rate at which the margin then shrinks.")


def _dual_table(fit: Any, everything: bool) -> Any:
    """Pairs and binding restrictions, the largest dual first; by default only those with a dual."""
    import pandas as pd

    binding = fit.binding.assign(state="binding")
    # Under a hard margin only binding rows have a dual, and there may be too many others to list.
    if everything or fit.C is not None:
        pairs = fit.statements
        binding = pd.concat([binding, pairs[pairs["state"] != "binding"]])
    table = binding[["statement", "state", "dual"]].assign(statement=binding["statement"].map(str))
    if not everything:
        table = table[table["dual"] != 0]
    if fit.C is None and fit.objective == fit.norm_value:
        # The margin is 1 / γ(ω), and the duals are those of γ(ω).
        table["margin_cost"] = table["dual"] * fit.margin**2
    return table.sort_values("dual", key=abs, ascending=False, kind="stable", ignore_index=True)
