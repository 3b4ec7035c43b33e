"""Tables, labels and weights, read into numeric records, binary problems and folds."""
