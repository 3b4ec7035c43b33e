"""Write a model as an LP, MPS or NL file, under names that every reader takes."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pyomo.environ as pyo
from anyascii import anyascii
from pyomo.common.collections import ComponentMap
from pyomo.repn.plugins.lp_writer import LPWriter
from pyomo.repn.plugins.mps import ProblemWriter_mps
from pyomo.repn.plugins.nl_writer import NLWriter

from marginlab.errors import InputError
from marginlab.files import atomic_path, check_output, write_text
from marginlab.files.output import Inputs
from marginlab.solving import classify, compile_model, paused_collector

#: Readers take 255 characters, of which a row's prefix and a collision's number need some.
_LONGEST_NAME = 100
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_]+")
#: What an LP reader would take for a keyword or a number, and names that the writers use.
_RESERVED = re.compile(
    r"(min|max)(imi[sz]e|imum)?|st|subject|such|bounds?|free|end|bin(ary|aries)?|gen(erals?)?"
    r"|int(egers?)?|semis?|sos[12]?|rhs|ranges|rows|columns|name|objsense|marker|endata"
    r"|one_var_constant|e|(e?\d|inf|nan).*|",
    re.IGNORECASE,
)


def export(
    model: Any,
    path: str | PathLike[str],
    *,
    labels: Mapping[Any, str] | None = None,
    inputs: Inputs = (),
) -> dict[str, Any]:
    """Write a Pyomo model in the format of the suffix: .lp, .mps or .nl.

    An NL file holds no names, so they go into a .col and a .row file beside it.

    Args:
        labels: By constraint, words to stand in place of its index.
        inputs: Files that must not be overwritten.

    Returns:
        The variable, constraint or objective that each name in the file stands for.
    """
    path = Path(path)
    kind = path.suffix.lower()
    if kind not in (".lp", ".mps", ".nl"):
        raise InputError(f"Cannot write {path}: its name must end in .lp, .mps or .nl.")
    compiled = compile_model(model)
    program = compiled.program
    if kind != ".nl" and (len(program.powers.row) or program.symbolic):
        raise InputError(
            f"Cannot write {path}: the format holds linear and quadratic terms only, and this "
            f"model is a {classify(program)}. Write a .nl file."
        )
    for suffix in (".col", ".row") if kind == ".nl" else ():
        check_output(path.with_suffix(suffix), inputs)

    names = _Names(ComponentMap(labels or {}))
    with atomic_path(path, inputs=inputs) as draft, paused_collector(), _plain_title(model):
        try:
            if kind == ".nl":
                return _write_nl(model, draft, path, names)
            if kind == ".lp":
                symbols = _write_lp(model, draft, names)
            else:
                symbols = _write_mps(model, draft, names, compiled.sense)
        except InputError:
            raise
        except (ValueError, RuntimeError, KeyError) as error:
            raise InputError(f"Cannot write {path}: {error}") from None
    symbols.aliases.pop("__default_objective__", None)
    return {**symbols.bySymbol, **symbols.aliases}


def _write_lp(model: Any, draft: Path, names: _Names) -> Any:
    text = io.StringIO()
    symbols = LPWriter().write(model, text, labeler=names).symbol_map
    # SCIP reads a square only as CPLEX writes it, without the second space.
    draft.write_bytes(text.getvalue().replace(" ^ 2", " ^2").encode())
    return symbols


def _write_mps(model: Any, draft: Path, names: _Names, sense: int) -> Any:
    # GLPK refuses the section OBJSENSE, which only a maximisation needs.
    options = {"labeler": names, "skip_objective_sense": sense > 0}
    # This writer fails on a variable that it meets twice, as it does through a Reference.
    references = [v for v in model.component_objects(pyo.Var) if v.is_reference()]
    with ExitStack() as restore:
        for reference in references:
            block = reference.parent_block()
            restore.callback(block.add_component, reference.local_name, reference)
            block.del_component(reference)
        return ProblemWriter_mps(int_marker=True)(model, draft, lambda _: True, options)[1]


def _write_nl(model: Any, draft: Path, path: Path, names: _Names) -> dict[str, Any]:
    with draft.open("w", newline="") as file:
        written = NLWriter().write(model, file, linear_presolve=False, scale_model=False)
    found: dict[str, Any] = {}
    parts = {".col": written.variables, ".row": [*written.constraints, *written.objectives]}
    for suffix, components in parts.items():
        named = {names(component): component for component in components}
        write_text(path.with_suffix(suffix), "".join(f"{name}\n" for name in named))
        found |= named
    return found


@contextmanager
def _plain_title(model: Any) -> Iterator[None]:
    """The writers copy the model's name into the file as it is, line breaks and all."""
    title, model._name = model._name, _plain(model.local_name) or "model"
    try:
        yield
    finally:
        model._name = title


def _plain(text: object) -> str:
    return _NOT_IN_NAMES.sub("_", anyascii(str(text))).strip("_")[:_LONGEST_NAME]


class _Names:
    """Gives w["Preis (€)"] the name w(Preis_EUR), and a number to each that would collide."""

    def __init__(self, labels: Mapping[Any, str]) -> None:
        self.labels = labels
        self.uses: Counter[str] = Counter()
        self.stems: dict[int, str] = {}

    def __call__(self, component: Any) -> str:
        parent = component.parent_component()
        if id(parent) not in self.stems:
            stem = _plain(parent.name)
            self.stems[id(parent)] = f"x_{stem}" if _RESERVED.fullmatch(stem) else stem
        name = self.stems[id(parent)]
        if parent.is_indexed():
            index = self.labels.get(component, component.index())
            parts = index if type(index) is tuple else (index,)
            words = (_plain(f"minus{-p}" if type(p) is int and p < 0 else p) for p in parts)
            name += f"({','.join(words)[:_LONGEST_NAME]})"
        self.uses[name] += 1
        # No plain name holds a #, so a numbered one can collide with none.
        return name if self.uses[name] == 1 else f"{name}#{self.uses[name]}"
