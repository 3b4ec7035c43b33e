"""Classifiers on the Choquet integral: its features, their kernels, and the models M1 to M3."""
