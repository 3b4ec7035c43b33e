"""Models with more weights than rows, solved with a variable for each row instead."""
