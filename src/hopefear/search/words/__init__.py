"""Converting single words, and running text word by word."""
