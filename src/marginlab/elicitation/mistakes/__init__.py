"""Questions and confidence where answers can be wrong: see ``bayesian``."""
