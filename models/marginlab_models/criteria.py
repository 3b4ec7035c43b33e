"""Which weights belong to which criterion, for the norms and limits that drop whole criteria."""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence, Set
from typing import Any

from .errors import InputError, suggestion

Groups = dict[Hashable, list[Hashable]]


def as_groups(groups: Any) -> Groups:
    labelled = dict(groups if isinstance(groups, Mapping) else enumerate(groups))
    for group in labelled.values():
        if isinstance(group, str) or not isinstance(group, Collection) or not len(group):
            raise InputError(
                f"A group is a list of names, as in [['a', 'b'], ['c']], not {group!r}."
            )
    return {label: list(group) for label, group in labelled.items()}


def criteria_of(names: Sequence[Hashable], given: Groups | None = None) -> Groups:
    """Each criterion's weights. Unless they are given, their names tell.

    A set belongs to its members, and a level "colour=red" or a piece "price[2]" to its criterion.
    """
    criteria = dict(given or {})
    taken = {j for group in criteria.values() for j in group}
    if unknown := taken.difference(names):
        name = next(iter(unknown))
        raise InputError(f"A criterion has the unknown weight {name!r}. {suggestion(name, names)}")
    for name in (name for name in names if name not in taken):
        part = isinstance(name, str) and re.fullmatch(r"(.+?)(=.+|\[.+\])", name)
        for criterion in name if isinstance(name, Set) else [part[1] if part else name]:
            criteria[criterion] = [*criteria.get(criterion, ()), name]
    return criteria


def weights_of(name: Hashable, known: Groups) -> list[Hashable]:
    """The weights that a name stands for. Text may differ in letter case, if that is clear."""
    alike = [name] if name in known else [k for k in known if str(k).lower() == str(name).lower()]
    if len(alike) != 1:
        raise InputError(f"A group names the unknown {name!r}. {suggestion(name, list(known))}")
    return known[alike[0]]
