"""What the preferences imply: conflicts, repairs, and bounds over all compatible weights."""
