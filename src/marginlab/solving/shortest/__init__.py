"""The shortest of several optima. Start at ``least_norm``."""
