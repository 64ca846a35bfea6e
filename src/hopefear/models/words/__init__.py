"""Models of single words: spellings, pronunciations and transliterations."""
