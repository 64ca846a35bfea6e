"""The command line: one file per command, each a thin layer over its verb."""
