"""Row generation: ``rounds`` solves a model on few rows, and checks the answer on all."""
