"""From records to a builder's model, and from its optimum to a decision rule."""
