"""The optimisations of the interactive method, beside the margin models."""
