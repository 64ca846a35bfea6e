"""What is behind `@kernel`: signatures, the compiler and the cache."""
