"""Rough optima of many related models, by which to choose a C or a set of columns."""
