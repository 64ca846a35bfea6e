"""The three kinds of network that score texts, on PyTorch and Transformers."""
