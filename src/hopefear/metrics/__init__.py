"""Metrics as additive statistics and a score of their sum."""
