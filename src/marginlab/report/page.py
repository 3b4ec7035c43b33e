"""One self-contained HTML page: no script, no link to a file, and users' text stays text."""

import base64
import math
from functools import cache
from numbers import Integral, Real
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from marginlab import __version__

from .markup import name, names, said
from .plot.canvas import figure_bytes
from .words import amount, counted, percent

_DOTS_AN_INCH = 150


def render(template: str, title: str, *, package: str = "marginlab.report", **context: Any) -> str:
    """Fill in a template from the ``templates`` folder of ``package``.

    It extends "base.html", and fills the block ``content``. It can call ``table(frame)``,
    ``figure(matplotlib_figure, caption)`` and the others that ``_environment`` offers.
    """
    return _environment(package).get_template(template).render(title=title, **context)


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
    levels = [level or "" for level in shown.index.names] if index else []
    columns = [shown.index.get_level_values(k).tolist() for k in range(len(levels))]
    columns += [column.to_numpy(object, na_value=None) for _, column in shown.items()]
    template = _environment("marginlab.report").get_template("table.html")
    html = template.render(
        header=map(str, [*levels, *shown.columns]),
        numeric=[any(map(_is_number, column)) for column in columns],
        rows=zip(*columns, strict=True),
        rest=len(frame) - len(shown),
    )
    return Markup(html)


def _figure(figure: Figure, caption: str) -> Markup:
    image = figure_bytes(figure, "png", dpi=_DOTS_AN_INCH, metadata={"Software": None})
    return Markup(
        '<figure><img src="data:image/png;base64,{0}" width="{1}" alt="{2}">'
        "<figcaption>{2}</figcaption></figure>"
    ).format(base64.b64encode(image).decode(), round(96 * figure.get_figwidth()), caption)


@cache
def _environment(package: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(each) for each in (package, "marginlab.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, table=_table, figure=_figure)
    environment.globals.update(name=name, names=names, said=said)
    environment.globals.update(amount=amount, counted=counted, percent=percent)
    environment.filters["cell"] = cell
    return environment
