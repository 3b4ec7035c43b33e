"""What a study solves: its ``entries`` name instances, whose data become a builder's ``inputs``."""
