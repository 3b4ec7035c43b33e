"""Solver studies: a ``grid`` of runs on ``instances``, their ``running``, and their ``results``."""

import lazy_loader

# A worker process needs only a small part of this folder, and should start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
