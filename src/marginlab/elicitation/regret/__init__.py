"""The recommendation, the bound on its regret, and the next question: see ``minimax_regret``."""
