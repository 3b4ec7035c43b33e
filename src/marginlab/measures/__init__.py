"""Signed measures on sets of attributes: the Choquet integral, Möbius form and indices."""

from .indices import UndeterminedError
from .measure import Measure

__all__ = ["Measure", "UndeterminedError"]
