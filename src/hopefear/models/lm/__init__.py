"""N-gram language models, and the word classes and pairs that some of them read."""
