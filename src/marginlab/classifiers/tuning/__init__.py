"""What ``ChoquetClassifierCV`` tries, how it scores each candidate, and its probabilities."""
