"""Our own evidence on a solver's answer. Start at ``verify``."""
