"""A model in arrays, the smaller programs that a solver gets of it, and their answers."""
