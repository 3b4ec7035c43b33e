"""What a fit gives: a scaling, a score and a critical value, and the ways to read them."""
