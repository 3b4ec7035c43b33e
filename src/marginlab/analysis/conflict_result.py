"""``conflicts``: which statements cannot hold together, and the fewest to drop."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from marginlab.preferences import DecisionProblem, any_conflict, check_problem, display
from marginlab.solving import deadline_after

from .implicit_hitting_set import Repair, smallest_repair

#: Seconds that the search for a smallest repair takes at most, unless it is told otherwise.
REPAIR_SECONDS = 30.0
#: There is no result without a first conflict, so the shortest limit still leaves it this long.
_LEAST_CONFLICT_SECONDS = 0.9


def conflicts(problem: DecisionProblem, *, time_limit: float | None = None) -> Conflicts:
    """An irreducible conflict among the statements, and a smallest set of them to drop.

    ``time_limit`` is the seconds for both together. By default the repair gets 30. At the limit
    the repair is valid but may not be smallest, and ``lower_bound`` says by how much.

    A repair counts each implied pair as one statement. NotOptimal is raised if the time ends before
    any conflict is found or ruled out.
    """
    check_problem(problem)
    start = time.monotonic()
    deadline = max(deadline_after(time_limit), start + _LEAST_CONFLICT_SECONDS)
    irreducible = any_conflict(problem, deadline)
    if time_limit is None:
        return Conflicts(problem, irreducible, REPAIR_SECONDS)
    return Conflicts(problem, irreducible, time_limit, time.monotonic() - start)


@dataclass(eq=False, repr=False)
class Conflicts(display.Shown):
    """What ``conflicts`` found. ``irreducible`` can hold without any one of its statements."""

    problem: DecisionProblem
    #: Statements that cannot all hold, though they can once any one of them is left out.
    irreducible: list[Any]
    time_limit: float
    _spent: float = 0.0

    @property
    def consistent(self) -> bool:
        return not self.irreducible

    @cached_property
    def _repair(self) -> Repair:
        if self.consistent:
            return Repair([], [], 0)
        return smallest_repair(self.problem, deadline_after(self.time_limit) - self._spent)

    @cached_property
    def smallest_repair(self) -> list[Any]:
        """Statements without which all the others can hold. It is searched on first use.

        Listing them takes about a second for each million, beyond the time limit.
        """
        return self._repair.statements(self.problem, self._repair.size)

    @property
    def lower_bound(self) -> int:
        """No repair has fewer statements than this."""
        return self._repair.lower_bound

    @property
    def proved(self) -> bool:
        """Whether no smaller repair exists. Only a time limit leaves that open."""
        return self._repair.size == self.lower_bound

    def sections(self, shown: int = display.SHOWN) -> list[display.Section]:
        """Sentences, in the form of a fit's sections."""
        if self.consistent:
            return [("No conflict: some weights honour all the statements.", None)]
        size, first = self._repair.size, self._repair.statements(self.problem, shown)
        title = "A smallest set to drop" if self.proved else "Enough to drop"
        together = "cannot all hold" if len(self.irreducible) > 1 else "cannot hold"
        lines = [
            f"A conflict, which {together}:",
            *(f"  {statement}" for statement in self.irreducible),
            f"{display.heading(title, len(first), size)}:",
            *(f"  {statement}" for statement in first),
        ]
        if not self.proved:
            lines.append(
                f"The search stopped after {self.time_limit:g} s. The smallest repair has between "
                f"{self.lower_bound:,} and {size:,} statements."
            )
        return [(line, None) for line in lines]

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""
        return {
            "consistent": self.consistent,
            "irreducible": list(map(str, self.irreducible)),
            "smallest_repair": list(map(str, self.smallest_repair)),
            "lower_bound": self.lower_bound,
            "proved": self.proved,
        }
