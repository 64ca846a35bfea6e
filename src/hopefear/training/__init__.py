"""The outer tuning loop, and the pipeline from a corpus to a model."""
