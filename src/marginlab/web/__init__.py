"""A dialogue in the browser.

``server`` listens on this machine, behind ``guard``. ``app`` turns each request into a change of
the ``session`` and one of the ``pages``, which show actions as a ``comparison``.
"""

from .server import ask_in_browser

__all__ = ["ask_in_browser"]
