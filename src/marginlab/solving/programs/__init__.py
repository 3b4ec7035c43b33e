"""A model as arrays and trees: its terms, their derivatives, its class and its natural units."""
