"""Training the networks of `--neural`."""
