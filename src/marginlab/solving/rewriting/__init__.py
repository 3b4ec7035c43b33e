"""Programs with the same optima that more solvers take, or solve sooner."""
