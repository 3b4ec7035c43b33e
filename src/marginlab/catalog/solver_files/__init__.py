"""A model as an LP, MPS or NL file: see ``write``."""
