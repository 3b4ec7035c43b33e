"""A dialogue in a file: its ``schema``, the ``document`` both ways, and ``locking``."""
