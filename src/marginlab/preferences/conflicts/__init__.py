"""Whether statements can all hold, and if not, which cannot."""
