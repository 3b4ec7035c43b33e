"""Free the arrays of models that are no longer used.

A Pyomo model refers to itself, so only Python's cycle collector frees it. That runs by the count of
objects, and a model with unbuilt rows is a few objects that hold large arrays. In a loop of fits,
many such models would wait for it.
"""

import gc

#: A collection takes about as long as filling this many bytes does.
_MOST_WAITING = 150e6

_waiting = 0


def dropped(size: int) -> None:
    """Note that a model with this many bytes in arrays may have lost its last user."""
    global _waiting
    _waiting += size
    if _waiting > _MOST_WAITING:
        _waiting = 0
        gc.collect()
