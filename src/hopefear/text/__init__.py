"""Text as language: tokens, case, Unicode and vocabularies."""
