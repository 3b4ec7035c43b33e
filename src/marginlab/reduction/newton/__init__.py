"""Newton's method on smoothed losses. It gives guesses, which others refine or check."""
