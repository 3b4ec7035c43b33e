"""Models as LP, MPS and NL files: see ``write`` and ``read``."""
