"""What a translation must keep: protected spans, paired marks, sentences and white space.

A `Masker` puts a mask in place of each such span, so that models learn its class. Search carries
every mask through once, and `restored` turns the output back into text.
"""
