"""XMCDA 2, the exchange format of multiple-criteria decision aiding."""

from marginlab.files.xmcda.content import Comparison, Interval, Xmcda
from marginlab.files.xmcda.parts import read_xmcda

__all__ = ["Comparison", "Interval", "Xmcda", "read_xmcda"]
