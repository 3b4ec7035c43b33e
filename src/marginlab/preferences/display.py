"""Results as text, as HTML for notebooks, and as plain data."""

import html
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from marginlab.solving import Vector

#: The most rows of a long table that are printed, and of a list of statements that go into JSON.
SHOWN, LISTED = 15, 10_000

Section = tuple[str, pd.DataFrame | None]


class Shown(ABC):
    """A result that prints its sections, as text or in a notebook."""

    @abstractmethod
    def sections(self, shown: int = SHOWN) -> list[Section]: ...

    def __repr__(self) -> str:
        return text_of(self.sections())

    def _repr_html_(self) -> str:
        return html_of(self.sections())


def ranges_table(ends: Vector, names: Any) -> pd.DataFrame:
    ends = np.where(np.abs(ends) < 1e-14, 0.0, ends)
    return pd.DataFrame(ends, pd.Index(list(names), tupleize_cols=False), ["min", "max"])


def heading(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title} ({shown:,} of {total:,})"


def printable(text: object) -> str:
    """Control characters in a name must not move the cursor of a terminal."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def text_of(parts: list[Section]) -> str:
    lines = []
    for title, table in parts:
        if table is None:
            lines.append(printable(title))
            continue
        table = table.set_axis(list(map(printable, table.index)))
        table = table.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
        with pd.option_context(
            "display.unicode.east_asian_width", True, "display.max_colwidth", None
        ):
            body = table.to_string(float_format=_number, na_rep="")
        if lines and lines[-1]:
            lines.append("")
        lines += [title, body, ""]
    return "\n".join(lines).rstrip()


def html_of(content: list[Section]) -> str:
    # Notebooks would typeset what stands between two dollar signs.
    parts = ['<div class="tex2jax_ignore mathjax_ignore">']
    for title, table in content:
        if table is None:
            parts.append(f"<p>{html.escape(title)}</p>")
        else:
            body = table.to_html(float_format=_number, na_rep="", index_names=False, border=0)
            parts.append(f"<h4>{html.escape(title)}</h4>{body}")
    return "\n".join([*parts, "</div>"])


def _number(value: float) -> str:
    return f"{value:.6f}" if value == 0 or 1e-3 <= abs(value) < 1e3 else f"{value:.6g}"


def by_name(series: pd.Series) -> dict[str, Any]:
    return dict(zip(map(str, series.index), series.tolist(), strict=True))


def by_row(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {str(name): by_name(row) for name, row in table.iterrows()}
