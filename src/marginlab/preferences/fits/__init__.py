"""Learnt weights, and what they say about the actions and the statements."""
