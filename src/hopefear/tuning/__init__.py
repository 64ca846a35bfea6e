"""From candidates and an objective to weights, once or in a loop with a decoder."""
