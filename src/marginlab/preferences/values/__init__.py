"""Value models: from a table's scores to features, and the cone of admissible weights."""
