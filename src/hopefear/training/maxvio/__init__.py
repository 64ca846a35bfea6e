"""Online training of sparse weights on a whole corpus."""
