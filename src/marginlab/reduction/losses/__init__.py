"""A row's cost as a function of its lead: ``rule`` compiles a rule, and ``parametric`` solves it."""
