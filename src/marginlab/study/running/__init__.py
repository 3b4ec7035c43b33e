"""A ``run`` happens in a ``worker`` process under ``isolation``, ``local`` or on a ``cluster``."""
