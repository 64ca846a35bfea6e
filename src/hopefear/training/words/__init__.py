"""Training a model of single words."""
