"""Reading and writing users' files: lines, tables, corpora and references."""
