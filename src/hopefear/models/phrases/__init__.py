"""Phrase pairs and their scores, from a word-aligned corpus."""
