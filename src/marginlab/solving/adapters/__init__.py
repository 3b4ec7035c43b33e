"""One module a solver. Each hands over a program, and translates the answer without judging it."""
