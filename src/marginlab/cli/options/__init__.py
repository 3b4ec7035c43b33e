"""Options that several commands share, each group beside the code that acts on it."""
