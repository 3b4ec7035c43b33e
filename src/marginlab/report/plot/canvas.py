"""What all the plots share: the figure, the colours, and users' names as plain, legible text."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from anyascii import anyascii
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation
from rich.cells import cell_len

from marginlab.errors import InputError, LimitError
from marginlab.preferences import as_count

#: The most names in one plot.
MAX_PLOTTED = 200

WIDTH = 8.0
BLUE, PALE, ORANGE = "#1f6cb0", "#a9c9e8", "#d55e00"
INK, GREY, FAINT = "#1c2530", "#66717e", "#e3e7eb"

_FONT = "DejaVu Sans"
#: For scripts that matplotlib's own font lacks: the usual fonts of Linux, Windows and macOS.
_WIDER_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("Noto Sans Devanagari", "Noto Sans Bengali", "Noto Sans Tamil", "Noto Sans Thai"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    *("Arial Unicode MS", "Hiragino Sans", "PingFang SC", "Apple SD Gothic Neo"),
)


class Picture(Figure):
    """A Figure that a notebook shows even though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png")


def figure_bytes(figure: Figure, kind: str, **how: Any) -> bytes:
    """Made in memory, since matplotlib's PDF writer turns a full disk into a stray error."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(image := io.BytesIO(), format=kind, **how)
    return image.getvalue()


def picture(height: float, width: float = WIDTH) -> Picture:
    return Picture(figsize=(width, height), layout="constrained")


def axes_for(ax: Axes | None, height: float, width: float = WIDTH) -> Axes:
    """The caller's axes, or those of a new figure of this size in inches."""
    if not isinstance(ax, Axes | None):
        raise InputError(f"ax must be a matplotlib Axes, not {type(ax).__name__}.")
    return ax or picture(height, width).add_subplot()


def figure_of(ax: Axes) -> Figure:
    return ax.figure.figure  # that of a subfigure is the whole figure


def shown_count(top: Any, total: int) -> int:
    """How many of ``total`` names to draw. None asks for all."""
    count = total if top is None else min(as_count(top, "top"), total)
    if count > MAX_PLOTTED:
        raise LimitError(f"A plot shows at most {MAX_PLOTTED} names, not {count:,}. Lower `top`.")
    return count


def plot_text(name: object) -> str:
    """A user's name for a label in a plot, where dollar signs would start mathematics."""
    text = "".join(c if c.isprintable() else " " for c in str(name)).replace("$", r"\$")
    # A legend drops labels that start with an underscore.
    return " " + text if text.startswith("_") else text


def label(name: object, width: int = 30, lines: int = 2) -> str:
    """A name in lines of about ``width`` letters. A longer one loses its middle, not its end."""
    text = "".join(map(_drawable, " ".join(str(name).split())))
    # A CJK character is as wide as two letters, and a capital as one and a third.
    length = max(cell_len(text), len(text), 1) + sum(map(str.isupper, text)) / 3
    width = max(3, round(width * len(text) / length))
    kept = min(len(text), width * lines)
    parts = textwrap.wrap(text, width) if kept == len(text) else [""] * (lines + 1)
    while len(parts) > lines:
        kept -= 1
        parts = textwrap.wrap(f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}", width)
    return "\n".join(map(plot_text, parts))


@cache
def _drawable(character: str) -> str:
    """The character or, if no font here has it, Latin letters in place of an empty box."""
    if character.isascii():
        return character
    fonts = (_FONT, *_installed_fonts())
    paths = (font_manager.findfont(FontProperties(family=[font])) for font in fonts)
    known = any(font_manager.get_font(path).get_char_index(ord(character)) for path in paths)
    return character if known else anyascii(character)


def as_name(*texts: str, size: float = 10) -> dict[str, Any]:
    """The settings of text that holds users' names, which TeX must never be given."""
    wider = () if all(text.isascii() for text in texts) else _installed_fonts()
    return {"fontfamily": [_FONT, *wider], "fontsize": size, "usetex": False, "color": INK}


@cache
def _installed_fonts() -> tuple[str, ...]:
    installed = set(font_manager.get_font_names())
    return tuple(font for font in _WIDER_FONTS if font in installed)


def name_ticks(axis: Axis, places: Any, labels: list[str], size: float = 10, **style: Any) -> None:
    axis.set_ticks(places, labels, **as_name(*labels, size=size), **style)


def named_rows(ax: Axes | None, names: Iterable[Any], extra: float = 1.0) -> Axes:
    """Axes with a row for each name, from the top down, and ``extra`` inches for the rest."""
    labels = [label(name) for name in names]
    tall = any("\n" in text for text in labels)
    ax = axes_for(ax, extra + max(len(labels), 1.5) * (0.42 if tall else 0.31))
    name_ticks(ax.yaxis, range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    return tidy(ax, "x")


def tidy(ax: Axes, grid: Any = "y") -> Axes:
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=9.5)
    ax.grid(axis=grid, color=FAINT)
    ax.tick_params(axis="y", length=0)
    ax.set_axisbelow(True)
    return ax


def percent_axis(axis: Axis, text: str) -> None:
    axis.set_label_text(text)
    axis.set_major_formatter(lambda share, _: f"{100 * share:z.6g}%")


def whiskers(ax: Axes, low: Any, high: Any, colour: str = INK) -> None:
    rows = range(len(low))
    ax.hlines(rows, low, high, color=colour, linewidth=1.4)
    ax.plot([*low, *high], [*rows, *rows], "|", color=colour, ms=7, mew=1.4, clip_on=False)


def row_figures(ax: Axes, texts: Sequence[str]) -> None:
    """A column of figures to the right of the rows."""
    for row, text in enumerate(texts):
        place: Any = ("axes fraction", "data")
        ax.annotate(text, (1, row), (8, 0), place, "offset points", va="center", **as_name())


def note(ax: Axes, text: str, side: Any = "right") -> None:
    ax.set_title(text, loc=side, fontsize=10, color=GREY)


def say_part(ax: Axes, shown: int, total: int, what: str) -> None:
    """Say so if some are left out. ``what`` is as in "The {} best of {} actions"."""
    if shown < total:
        note(ax, what.format(f"{shown:,}", f"{total:,}"), "left")


def sign_keys(positive: str, negative: str) -> list[Patch]:
    return [Patch(color=BLUE, label=positive), Patch(color=ORANGE, label=negative)]


def legend_below(ax: Axes, keys: Any = None, drop: float = 0.45, columns: int = 3) -> None:
    """A legend ``drop`` inches below the axes; without ``keys``, of all that has a label."""
    legend = ax.legend(
        handles=keys,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans),
        frameon=False,
        ncols=columns,
    )
    for text in legend.get_texts():
        text.set(**as_name(text.get_text(), size=9.5))
