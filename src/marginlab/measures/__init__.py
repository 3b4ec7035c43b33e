"""Signed measures on sets of attributes: the Choquet integral, Möbius form and indices."""

from . import indices
from .indices import UndeterminedError
from .integral import features_on, in_blocks
from .measure import Measure

__all__ = ["Measure", "UndeterminedError", "features_on", "in_blocks", "indices"]
