"""Many people's choices and rankings, in the forms that they come in, as a decision problem."""
