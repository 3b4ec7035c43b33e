"""Pareto fronts. ``pareto_front`` chooses a method, and each method has a file of its own.

Here every objective is maximised: a minimised one has been negated.
"""
