"""All weights that agree with the statements: a ``polytope``, and what holds over it."""
