"""PO and XLIFF files: how they are told from text, read, and filled in."""
