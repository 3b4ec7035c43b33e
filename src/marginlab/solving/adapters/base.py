"""What every adapter takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from marginlab.errors import InputError, suggestion

from ..program import Vector
from ..solution import Status


@dataclass(frozen=True)
class Settings:
    seconds: float
    #: The solver's own options, by its own names. They override ours, for this solve only.
    options: Mapping[str, Any] = field(default_factory=dict)
    verbose: bool = False
    #: Use the solver's slower but numerically safer settings, as the usual ones have failed.
    cautious: bool = False


@dataclass(frozen=True)
class Claim:
    """A solver's word, unchecked. Duals are d(objective)/d(right-hand side) of the minimisation."""

    status: Status
    message: str
    x: Vector | None = None
    y: Vector | None = None
    bound: float | None = None
    iterations: int | None = None
    seconds: float = 0.0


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
