"""What a dialogue chooses among: the rows of a table, or the feasible points of a model."""
