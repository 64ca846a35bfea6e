"""Hierarchical rules (Chiang 2007), extracted on demand from an index of the aligned corpus."""
