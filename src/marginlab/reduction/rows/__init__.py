"""Sources of rows: a matrix, listed pairs, or all the pairs that a ranking implies."""
