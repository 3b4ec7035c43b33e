"""A row's cost as a function of its lead, which is worked out from the rule that writes it."""
