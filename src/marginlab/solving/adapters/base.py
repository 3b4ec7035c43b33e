"""What every adapter takes and gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from marginlab.errors import InputError, suggestion

from ..programs.program import Program, Vector
from ..solution import Status


@dataclass(frozen=True)
class Settings:
    """What a solver is asked to keep to."""

    #: The time that is left.
    seconds: float
    #: The solver's own options, by its own names. They override ours, for this solve only.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Whether to show a log.
    verbose: bool = False
    #: Use the solver's slower but numerically safer settings, as the usual ones have failed.
    cautious: bool = False
    #: An integer search may stop once (objective − bound) / |objective| is at most this.
    gap: float = 0.0
    #: Whether the program's ``start`` is a feasible point, from which an integer search may begin.
    warm_start: bool = False


@dataclass(frozen=True)
class Claim:
    """A solver's word on a Program, which is then checked."""

    #: A Status or its name. An algorithm that stops without a proof says "limit".
    status: Status
    message: str = ""
    #: A value for each column.
    x: Vector | None = None
    #: For each row, the objective's change per unit of its limit.
    y: Vector | None = None
    #: With integers: a value that no objective is below, the program's constant included.
    bound: float | None = None
    iterations: int | None = None
    #: The time inside the solver. Left at 0, it is that of the adapter's whole call.
    seconds: float = 0.0
    #: The nodes of a branch-and-bound tree.
    nodes: int | None = None


Adapter = Callable[[Program, Settings], Claim]


def bad_option(solver: str, name: str, value: Any, known: list[str] | None = None) -> InputError:
    if known is not None and name not in known:
        return InputError(f"{solver} has no option {name!r}. {suggestion(name, known)}")
    return InputError(f"{solver} does not accept the option {name}={value!r}.")


def set_attributes(solver: str, settings: Any, options: Mapping[str, Any]) -> None:
    """Set options on a solver whose settings are an object's attributes."""
    for name, value in options.items():
        try:
            getattr(settings, name)
            setattr(settings, name, value)
        except (AttributeError, TypeError, ValueError, OverflowError):
            known = [known for known in dir(settings) if not known.startswith("_")]
            raise bad_option(solver, name, value, known) from None


def gap_to_bound(gap: float) -> float:
    """A gap that implies ours, for solvers that divide by the larger of bound and objective."""
    return gap / (1 + gap)
