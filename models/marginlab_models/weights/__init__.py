"""Weights from preferences: the formulations of Carrizosa (2006), one to a file."""
