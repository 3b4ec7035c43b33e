"""Sorting into ordered grades: one score with thresholds, learnt from graded examples.

``examples`` reads the grades, and ``learn`` solves ``ordered_margin`` on them. ``result`` is what
users get, and ``possible`` finds the grades that any compatible model gives.
"""

from .examples import Example
from .learn import learn_sorting
from .result import Sorting

__all__ = ["Example", "Sorting", "learn_sorting"]
