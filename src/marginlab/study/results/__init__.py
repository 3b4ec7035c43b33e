"""A ``store`` of rows becomes a ``table``, a ``comparison``, ``plots`` and a ``report``."""
