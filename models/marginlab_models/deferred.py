"""Components whose members are built only when something reads them.

The driver calls builders within ``deferring``. The large parts of a model are then recorded, and
the driver works from their arrays. Code that reads such a part, or walks the model, has it built on
the spot, so it cannot tell the difference. Outside ``deferring`` everything is built at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from inspect import ismemberdescriptor
from typing import Any

import pyomo.environ as pyo
from pyomo.common.modeling import unique_component_name

from .data import paused_collector

_PARTS: ContextVar[list[Part] | None] = ContextVar("parts", default=None)

#: The state of a component that says only what it is called and where it is. To get any other is a
#: read, so a change in Pyomo can cost speed but never a row.
_HARMLESS = frozenset({"_part", "_name", "_ctype", "_active", "_parent", "_component"})
#: What these methods return while a part is hidden.
_WHILE_HIDDEN = {"construct": None, "is_constructed": True, "values": ()}


@contextmanager
def deferring() -> Iterator[list[Part]]:
    """Collect the parts that builders declare, unbuilt."""
    parts: list[Part] = []
    token = _PARTS.set(parts)
    try:
        yield parts
    finally:
        _PARTS.reset(token)


def is_deferring() -> bool:
    return _PARTS.get() is not None


class Part:
    """Some components of one block, which are built together."""

    def __init__(self, block: Any) -> None:
        self.block, self.components = block, list[Any]()
        #: For each expression: a variable that stands for it until the part is built.
        self.placeholders: list[Any] = []
        #: What to do once it is built, such as loading a solution.
        self.when_built: list[Callable[[], Any]] = []
        self._expressions: list[tuple[Any, Callable[[], Any]]] = []
        self.built, self._hidden = not is_deferring(), False
        if (parts := _PARTS.get()) is not None:
            parts.append(self)

    def add(self, name: str, component: Any) -> Any:
        """Declare an indexed component. Its rule runs when the part is built."""
        self.components.append(component)
        if not self.built:
            self._watch(component)
        with self.hidden():
            self.block.add_component(name, component)
        return component

    def expression(self, make: Callable[[], Any]) -> Any:
        """What ``make`` returns or, until the part is built, an expression that stands for it."""
        if self.built:
            return make()
        self.placeholders.append(loose_variable())
        named = pyo.Expression(expr=self.placeholders[-1])
        self.block.add_component(unique_component_name(self.block, "_sum"), named)
        self._watch(named)
        self._expressions.append((named, make))
        return named

    @paused_collector()
    def build(self) -> None:
        if self.built:
            return
        self.check_size()
        self.built = True
        for component in [*self.components, *(named for named, _ in self._expressions)]:
            component.__class__ = component.__class__  # which a watched one gives as its own
            del component._part
        for component in self.components:
            component.construct()
        for named, make in self._expressions:
            named.set_value(make())
        for call in self.when_built:
            call()

    def check_size(self) -> None:
        """Refuse to build a part that would not fit in memory."""

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Let the driver walk the model without building this part, which then looks empty."""
        before, self._hidden = self._hidden, True
        try:
            yield
        finally:
            self._hidden = before

    @property
    def is_in_place(self) -> bool:
        """Whether its block is still active, and still has all of its components."""
        block = self.block
        return is_active(block) and all(c.parent_block() is block for c in self.components)

    def _watch(self, component: Any) -> None:
        component._part = self
        component.__class__ = _watched(component.__class__)


def unbuilt_part(component: Any) -> Part | None:
    """The part that a component belongs to, unless its members exist."""
    return getattr(component, "_part", None)


def is_active(component: Any) -> bool:
    """Whether it is active, and so are all the blocks around it."""
    return component is None or (component.active and is_active(component.parent_block()))


def components_in(block: Any) -> list[Any]:
    """Pyomo's ``component_objects``, without its search by kind, which takes most of the time."""
    found = list(block.component_map().values())
    inner = [b for component in found if component.ctype is pyo.Block for b in component.values()]
    return found + [component for b in inner for component in components_in(b)]


def loose_variable() -> Any:
    """A free variable that belongs to no model."""
    variable = pyo.Var()
    variable.construct()
    return variable


@cache
def _watched(kind: type) -> type:
    """A subclass that passes for ``kind``, and builds its part at the first read."""

    def attribute(self: Any, name: str) -> Any:
        # Methods and properties need no watching, as they get the state through here.
        state = object.__getattribute__(self, "__dict__")
        is_state = name in state or name == "__dict__" or ismemberdescriptor(getattr(kind, name, 0))
        if name in _WHILE_HIDDEN and state["_part"]._hidden:
            return lambda *_: _WHILE_HIDDEN[name]
        if is_state and name not in _HARMLESS and not state["_part"]._hidden:
            state["_part"].build()
        return kind if name == "__class__" else object.__getattribute__(self, name)

    return type(kind)(kind.__name__, (kind,), {"__slots__": (), "__getattribute__": attribute})
