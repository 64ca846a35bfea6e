"""Training sparse weights for the expected metric, on k-best lists of a whole corpus."""
