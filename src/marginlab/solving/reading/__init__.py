"""From a Pyomo model to a Program. Start at ``compile``."""
