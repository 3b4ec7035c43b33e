"""Row reduction: the exact optimum of a model with very many rows, from a model with few.

``rows`` and ``ordered`` hold the rows without building them, the two guesses find those that
matter, ``engine`` solves and checks, and ``builders`` applies it to the package's formulations.
"""
