"""Files to lines, and lines to tokens."""
