"""Free the arrays of models that are no longer used.

A Pyomo model refers to itself, so only Python's cycle collector frees it. That runs by the count of
objects, and a model with unbuilt rows is a few objects that hold large arrays. In a loop of fits,
many such models would wait for it.
"""

import gc
from typing import Any
from weakref import WeakKeyDictionary

#: A collection takes about as long as filling this many bytes: a full one, and one of the objects
#: that were made lately.
_WORTH_FULL, _WORTH_YOUNG = 150e6, 10e6

_waiting: WeakKeyDictionary[Any, int] = WeakKeyDictionary()


def note_dropped(model: Any, size: int) -> None:
    """A model with this many bytes in arrays may have lost its last user."""
    _waiting[model] = size


def free_dropped() -> None:
    """Collect, if enough bytes wait. The cheaper kind of collection often finds them all."""
    if sum(_waiting.values()) > _WORTH_YOUNG:
        gc.collect(1)
    if sum(_waiting.values()) > _WORTH_FULL:
        _waiting.clear()
        gc.collect()
