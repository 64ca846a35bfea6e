"""The decoders, and algorithms on the forests that they build."""
