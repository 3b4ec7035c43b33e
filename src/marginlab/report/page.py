"""One self-contained HTML page: no script, no link to a file, and users' text stays text."""

import base64
import io
import math
import warnings
from functools import cache
from numbers import Integral, Real
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from marginlab import __version__

_DOTS_AN_INCH = 150


def render_page(template: str, *, package: str = "marginlab.report", **context: Any) -> str:
    """Fill in a template from the ``templates`` folder of ``package``.

    It extends "base.html", which needs ``title``, and fills the block ``content``. It can call
    ``table(frame)`` and ``figure(matplotlib_figure, caption)``, and use the filter ``cell``.
    """
    return _environment(package).get_template(template).render(version=__version__, **context)


def plot_text(name: object) -> str:
    """A user's name for a label in a plot, where dollar signs would start mathematics."""
    text = "".join(c if c.isprintable() else " " for c in str(name)).replace("$", r"\$")
    # A legend drops labels that start with an underscore.
    return " " + text if text.startswith("_") else text


def cell(value: Any) -> str:
    """A table's cell as text: numbers to four digits, and nothing for a missing one."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not _is_number(value):
        return str(value)
    whole = isinstance(value, Integral) or 1e3 <= abs(value) < 1e9
    return f"{value:,.0f}" if whole else f"{value:.4g}"


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _table(frame: Any, index: bool = True, most: int | None = None) -> Markup:
    """A DataFrame as a table. With ``most``, a line says how many rows are left out."""
    shown = frame.iloc[:most]
    names = [name or "" for name in shown.index.names] if index else []
    columns = [shown.index.get_level_values(k).tolist() for k in range(len(names))]
    columns += [column.to_numpy(object, na_value=None) for _, column in shown.items()]
    html = render_page(
        "table.html",
        header=map(str, [*names, *shown.columns]),
        numeric=[any(map(_is_number, column)) for column in columns],
        rows=zip(*columns, strict=True),
        rest=len(frame) - len(shown),
    )
    return Markup(html)


def figure_bytes(figure: Figure, kind: str, **how: Any) -> bytes:
    """Made in memory, since matplotlib's PDF writer turns a full disk into a stray error."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(image := io.BytesIO(), format=kind, **how)
    return image.getvalue()


def _figure(figure: Figure, caption: str) -> Markup:
    image = figure_bytes(figure, "png", dpi=_DOTS_AN_INCH, metadata={"Software": None})
    return Markup(
        '<figure><img src="data:image/png;base64,{0}" width="{1}" alt="{2}">'
        "<figcaption>{2}</figcaption></figure>"
    ).format(base64.b64encode(image).decode(), round(96 * figure.get_figwidth()), caption)


@cache
def _environment(package: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(name) for name in (package, "marginlab.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(table=_table, figure=_figure)
    environment.filters["cell"] = cell
    return environment
