"""A decision problem: a table, and what the decision maker said about its actions."""
