"""Names that every reader of solver files takes, and in which users' text stays text."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from anyascii import anyascii

#: CBC reads names of up to 159 characters. A row's prefix and a collision's number need some.
_LONGEST_STEM, _LONGEST_INDEX = 40, 100
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_]+")
#: What an LP reader would take for a keyword or a number, and names that the writers use.
_RESERVED = re.compile(
    r"(min|max)(imi[sz]e|imum)?|st|subject|such|bounds?|free|end|bin(ary|aries)?|gen(erals?)?"
    r"|int(egers?)?|semis?|sos[12]?|rhs|ranges|rows|columns|name|objsense|marker|endata"
    r"|s[12]|sets|quadobj|qc?matrix|[qc]section|indicators"
    r"|one_var_constant|e|(e?\d|inf|nan).*|",
    re.IGNORECASE,
)


def plain(text: object) -> str:
    return _NOT_IN_NAMES.sub("_", anyascii(str(text))).strip("_")[:_LONGEST_INDEX]


class Names:
    """Gives w["Preis (€)"] the name w(Preis_EUR), and a number to each that would collide."""

    def __init__(self, labels: Mapping[Any, str]) -> None:
        self.labels = labels
        self.uses: Counter[str] = Counter()
        self.stems: dict[int, str] = {}

    def __call__(self, component: Any) -> str:
        parent = component.parent_component()
        if id(parent) not in self.stems:
            stem = plain(parent.name)[:_LONGEST_STEM]
            self.stems[id(parent)] = f"x_{stem}" if _RESERVED.fullmatch(stem) else stem
        name = self.stems[id(parent)]
        if parent.is_indexed():
            index = self.labels.get(component, component.index())
            parts = index if type(index) is tuple else (index,)
            words = (plain(f"minus{-p}" if type(p) is int and p < 0 else p) for p in parts)
            name += f"({','.join(words)[:_LONGEST_INDEX]})"
        self.uses[name] += 1
        # No plain name holds a #, so a numbered one can collide with none.
        return name if self.uses[name] == 1 else f"{name}#{self.uses[name]}"
