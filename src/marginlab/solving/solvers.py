"""The solvers: what each can take, whether it is here, and which to try first."""

import re
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from importlib import import_module, metadata
from typing import Any

from marginlab.errors import InputError, MarginlabError, SolverError, suggestion
from marginlab_models import TimeUp

from .adapters import external, isolated, own, smo
from .adapters.base import Adapter, Claim, Settings
from .programs.effort import iteration_seconds
from .programs.problem_class import CONVEX, ProblemClass
from .programs.program import Program
from .rewriting.cones import as_quadratic
from .rewriting.presolve import without_idle_cones
from .solution import Status

_LP, _QP, _SOS = ProblemClass.LP, ProblemClass.QP, ProblemClass.SOS
_LINEAR, _ALL = frozenset({_LP, ProblemClass.MILP}), frozenset(ProblemClass)
_POWER, _MIXED_CONVEX = ProblemClass.POWER, {ProblemClass.MIQP, ProblemClass.MIQCP}
_QUADRATIC = _ALL - {_POWER, ProblemClass.NLP, ProblemClass.MINLP}
_COMMERCIAL = ("gurobi", "cplex", "xpress")
_GLOBAL = frozenset(
    {"highs", "scip", "glpk", "cbc", "gurobi", "cplex", "xpress", "baron", "couenne", "maingo"}
)


@dataclass(frozen=True)
class Solver:
    """An algorithm of your own, to pass as ``solver=``. A bare adapter serves too.

    Its point is never changed. A continuous convex answer is checked by its duals or, if those are
    missing or too rough, against the optimum that an included solver proves. With integers, the
    point is checked, and the gap is to the bound that it claims.

    Args:
        name: What results call it.
        adapter: A function from a Program and Settings to a Claim.
        classes: What it takes, of "LP", "QP", "QCP", "MILP", "MIQP" and the rest; all by default.
    """

    name: str
    adapter: Adapter | None = None
    classes: Collection[Any] = _ALL
    _: KW_ONLY
    #: How to get it.
    advice: str = "see its makers' instructions"
    #: The Python package behind our own adapter. Without one, the solver goes through Pyomo.
    package: str | None = None
    pyomo_name: str | None = None

    def __post_init__(self) -> None:
        if not (self.adapter is None or callable(self.adapter)):
            raise InputError(f"An adapter is a function (program, settings), not {self.adapter!r}.")
        given = [self.classes] if isinstance(self.classes, str) else self.classes
        object.__setattr__(self, "classes", frozenset(map(_as_class, given)))

    def __str__(self) -> str:
        return self.name

    @property
    def is_embedded(self) -> bool:
        """Whether a module of ``adapters`` hands it the arrays, in whichever units suit them."""
        return self.package is not None and self.adapter is None

    @property
    def is_global(self) -> bool:
        """Whether it searches the whole of a non-convex model, and not just near a point."""
        return self.adapter is None and not _GLOBAL.isdisjoint(self.name.split("_"))

    @property
    def version(self) -> str | None:
        """The installed version, or None if the solver cannot run here."""
        return "your own" if self.adapter and not self.package else _version(self)

    def solve(self, program: Program, settings: Settings) -> Claim:
        """The solver's word on a program, unchecked."""
        if not len(program.cones.row):
            return self._solve(program, settings)
        smaller, point, duals = without_idle_cones(program)
        takes_cones = self.name in ("clarabel", "highs_oa") and self.is_embedded
        takes_cones = takes_cones or not len(smaller.cones.row)
        claim = self._solve(smaller if takes_cones else as_quadratic(smaller), settings)
        x = None if claim.x is None else point(claim.x[: smaller.columns])
        return replace(claim, x=x, y=None if claim.y is None else duals(claim.y[: smaller.rows]))

    def _solve(self, program: Program, settings: Settings) -> Claim:
        if self.adapter is not None:
            return own.solve(self.name, self.adapter, program, settings)
        try:
            if self.package is None:
                return external.solve(self.pyomo_name or self.name, program, settings)
            if isolated.could_overrun(self.name, program, settings.seconds):
                return isolated.solve(self.name, program, settings)
            return import_module(f"{__package__}.adapters.{self.name}").solve(program, settings)
        except (MarginlabError, TimeUp, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a solver's Rust code is not an Exception
            return Claim(Status.ERROR, f"{type(error).__name__}: {error}")


def _as_class(name: Any) -> ProblemClass:
    for kind in ProblemClass:
        if str(name).lower() in (kind.name.lower(), kind.lower()):
            return kind
    hint = suggestion(name, list(ProblemClass.__members__))
    raise InputError(f"There is no problem class {name!r}. {hint}")


#: What ``solver=`` takes: a name, an algorithm of the user's own, or None for our choice.
SolverChoice = str | Solver | Adapter | None

#: An interior-point iteration that costs more than this for each term is mostly fill.
_FILL_SECONDS = 2e-6

_NAMES_A_FILE = re.compile(r"file|lib|dir$|path|exec", re.IGNORECASE)

_INCLUDED = "it comes with marginlab, so reinstall that"
_GET_IPOPT = (
    "conda install -c conda-forge cyipopt; or apt install coinor-libipopt-dev, then pip "
    "install cyipopt"
)
_GET_CBC = "apt install coinor-cbc, or coincbc from conda-forge"
SOLVERS = {
    solver.name: solver
    for solver in (
        Solver("highs", None, _LINEAR | {_QP}, advice=_INCLUDED, package="highspy"),
        Solver("piqp", None, {_LP, _QP}, advice=_INCLUDED, package="piqp"),
        Solver("clarabel", None, CONVEX, advice=_INCLUDED, package="clarabel"),
        Solver("ipopt", None, CONVEX | {ProblemClass.NLP}, advice=_GET_IPOPT, package="cyipopt"),
        Solver("scip", advice="pip install pyscipopt", pyomo_name="scip_direct"),
        Solver("glpk", None, _LINEAR, advice="apt install glpk-utils, or glpk from conda-forge"),
        Solver("cbc", None, _LINEAR | {_SOS}, advice=_GET_CBC),
        Solver("highs_oa", None, _MIXED_CONVEX, advice=_INCLUDED, package="highspy"),
        Solver("gurobi", None, _ALL - {_POWER}, advice="pip install gurobipy", package="gurobipy"),
        Solver("cplex", None, _QUADRATIC, advice="pip install cplex", package="cplex"),
        Solver("xpress", None, _ALL - {_POWER}, advice="pip install xpress", package="xpress"),
    )
}
#: It takes only some QPs, so it is never suggested or chosen.
_SMO = Solver(smo.SMO, smo.solve, {_QP}, advice=_INCLUDED, package="sklearn")
#: Pyomo's names for solvers that have an entry above.
_ALIASES = {"highspy": "highs", "appsi_highs": "highs", "cyipopt": "ipopt", "scip_direct": "scip"}


@cache
def _version(solver: Solver) -> str | None:
    if solver.package is None:
        return external.version(solver.pyomo_name or solver.name)
    try:
        package = import_module(solver.package)
    except ImportError:
        return None
    if solver.name == "ipopt":
        return ".".join(map(str, package.IPOPT_VERSION))
    return getattr(package, "__version__", None) or metadata.version(solver.package)


def find_solver(name: SolverChoice) -> Solver:
    """The solver with this name, installed or not; or the user's own."""
    if isinstance(name, Solver) and name.adapter is not None:
        return name
    if callable(name):
        return Solver(getattr(name, "__name__", "your solver"), name)
    if (key := str(name).strip().lower()) == _SMO.name:
        return _SMO
    if (key := _ALIASES.get(key, key)) in SOLVERS:
        # Without its Python package, Pyomo may still find a commercial solver's program.
        is_missing = key in _COMMERCIAL and SOLVERS[key].version is None
        return Solver(key) if is_missing and Solver(key).version else SOLVERS[key]
    if key not in external.known_names():
        hint = suggestion(name, [*SOLVERS, *external.known_names()], shown=len(SOLVERS))
        raise SolverError(f"There is no solver {name!r}. {hint} `marginlab solvers` lists them.")
    # Pyomo's Ipopt interfaces relax integer variables without a word.
    classes = SOLVERS["ipopt"].classes if "ipopt" in key else _ALL
    return Solver(key, classes=classes)


def suitable_solvers(problem_class: ProblemClass) -> list[str]:
    """The installed solvers, of those in ``SOLVERS``, that take this class."""
    return [s.name for s in SOLVERS.values() if problem_class in s.classes and s.version]


def named_solver(name: SolverChoice, problem_class: ProblemClass) -> Solver:
    """The solver that the user asked for, or an error that says what would work."""
    solver = find_solver(name)
    if problem_class not in solver.classes:
        problem = f"{solver.name} cannot solve a {problem_class}"
    elif solver.version is None:
        problem = f"{solver.name} is not installed ({solver.advice})"
    else:
        return solver
    raise SolverError(f"{problem}. {what_would_work(problem_class)}")


def what_would_work(problem_class: ProblemClass) -> str:
    if installed := suitable_solvers(problem_class):
        return f"Installed solvers that suit it: {', '.join(installed)}."
    others = [f"{s.name} ({s.advice})" for s in SOLVERS.values() if problem_class in s.classes]
    return f"No installed solver takes a {problem_class}. Install {' or '.join(others)}."


def preferred_solvers(problem_class: ProblemClass, program: Program) -> list[Solver]:
    """The order in which ``solver=None`` tries solvers, installed or not."""
    commercial = () if program.symbolic or program.curves else _COMMERCIAL
    if problem_class is _LP:
        # Simplex gives an exact vertex, but is several times slower on many dense rows.
        large = program.rows >= 1000 and program.nonzeros > 6 * program.rows
        # That turns round where sparse rows have so many columns that the factors fill in.
        large = large and iteration_seconds(program) < _FILL_SECONDS * program.nonzeros
        names = ["piqp", "highs", "clarabel"] if large else ["highs", "piqp", "clarabel"]
    elif problem_class is _QP:
        # Where the factors fill in, Clarabel's blocked factorisation overtakes PIQP's.
        long_rows = len(program.linear.row) > max(200_000, 200 * program.rows)
        heavy = long_rows or (program.columns > 2000 and program.rows > 2 * program.columns)
        names = [*(["clarabel", "piqp"] if heavy else ["piqp", "clarabel"]), "ipopt", "highs"]
    elif problem_class in CONVEX:
        names = ["clarabel", "ipopt"]
    elif problem_class is ProblemClass.NLP:
        # A non-convex quadratic has local optima, and Ipopt proves no global one.
        names = ["ipopt", "scip"] if program.symbolic else ["scip", *commercial, "ipopt"]
    else:
        # SCIP is often quicker, but then tied optima would depend on what is installed.
        names = ["highs", "scip", *commercial, "highs_oa", "cbc", "glpk"]
    return [SOLVERS[name] for name in names if problem_class in SOLVERS[name].classes]


def check_option(solver: str, name: str, value: Any) -> None:
    """Refuse an option by which a file could make a solver load, run or overwrite another file."""
    known = find_solver(solver)
    # Any other solver is a program, and its options become words of a command.
    linked = known.package is not None or known.name == "scip"
    linked &= known.name not in _COMMERCIAL  # a word may name a server of theirs
    word = isinstance(value, str) and re.fullmatch(r"[\w+-]*", value)
    harmless = isinstance(value, int | float) or (word and (linked or value in ("", "on", "off")))
    if not harmless or _NAMES_A_FILE.search(name) or not re.fullmatch(r"\w[\w/.-]*", name):
        raise InputError(
            f"The option {name} = {value!r} of {solver} could name a file or a program, so a file "
            "may not set it. Pass it from Python."
        )
