"""Small sequence-to-sequence networks, trained on a model's own corpus."""
