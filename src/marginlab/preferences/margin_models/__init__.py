"""From a decision problem to a formulation's model, and from its rows back to the statements."""
