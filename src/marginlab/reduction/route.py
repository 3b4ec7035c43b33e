"""How a model was solved, and why it could not be reduced."""

from dataclasses import dataclass
from typing import Literal


class NotReducible(Exception):
    """The model has to be solved as it is written. The message says why."""


@dataclass(frozen=True)
class Route:
    """How a model was solved, and why."""

    #: "whole": the solver got every row. "reduced": it got few, and the answer was checked on all.
    #: "dual": it got the model's dual, and the answer was checked on the model.
    kind: Literal["whole", "reduced", "dual"]
    reason: str
    #: The rows, or multipliers, that the model has and that the solver last got. None if unknown.
    rows: int | None = None
    rows_used: int | None = None

    def __str__(self) -> str:
        how = {"whole": "whole", "reduced": "reduced", "dual": "through its dual"}[self.kind]
        part = self.kind != "whole" and self.rows_used is not None and self.rows_used != self.rows
        used = f", on {self.rows_used:,} of {self.rows:,} rows" if part else ""
        if part and not self.rows_used:
            used = f", on the total cost of its {self.rows:,} rows"
        return f"solved {how}{used}, because {self.reason}"
