"""Users' names and statements as pieces of HTML, in which they stay text."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from marginlab.preferences import Indifference, Preference


def name(label: object) -> Markup:
    """A user's name within a sentence, which a right-to-left script must not reorder."""
    return Markup('<bdi class="name">{}</bdi>').format(str(label))


def names(labels: Iterable[Any], most: int = 3) -> Markup:
    """Such as "a, b and c", or "a, b and 7 more"."""
    labels = list(labels)
    parts = list(map(name, labels if len(labels) <= most else labels[: max(most - 1, 1)]))
    if len(parts) < len(labels):
        parts.append(Markup("{:,} more").format(len(labels) - len(parts)))
    return Markup(" and ").join(filter(None, [Markup(", ").join(parts[:-1]), *parts[-1:]]))


def listed(things: Iterable[Any], separator: str = ", ") -> Markup:
    return Markup(separator).join(Markup("<bdi>{}</bdi>").format(str(t)) for t in things)


def figures_by_name(figures: Any, pattern: str) -> Markup:
    """Such as "good (70), bad (30)", from a Series."""
    parts = ((str(label), pattern.format(figure)) for label, figure in figures.items())
    return Markup(", ").join(Markup("<bdi>{}</bdi> ({})").format(*part) for part in parts)


def said(statement: Any) -> Markup:
    """A preference, an indifference or a restriction, as a clause."""
    if isinstance(statement, Preference):
        return Markup("{} is better than {}").format(*map(name, statement))
    if isinstance(statement, Indifference):
        return Markup("{} is as good as {}").format(*map(name, statement))
    return Markup("the restriction {}").format(name(statement))
