"""The second pass, which reranks the decoder's best candidates and those of the networks."""
