"""A model as an LP, MPS or NL file."""

from .write import export

__all__ = ["export"]
