"""The hierarchical phrase-based decoder."""
