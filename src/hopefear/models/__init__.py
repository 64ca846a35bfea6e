"""What a translator is made of: alignments, language models, rules and the model folder."""
