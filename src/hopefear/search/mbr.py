"""Minimum-Bayes-risk selection (Kumar and Byrne 2004) among a forest's best derivations."""

import numpy as np

from hopefear.arrays import Ints
from hopefear.metrics.consensus import consensus
from hopefear.metrics.metric import Scoring
from hopefear.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.search.derivations import Derivations
from hopefear.search.source import Sources

MBR_DERIVATIONS = 200
# The inverse temperature, for weights of size 1.
_SHARPNESS = 2.0
# `consensus` takes away a candidate's one vote for itself, which among so many is nothing.
_VOTES = 1e9


def least_risky(decoding: Decoding, sources: Sources, found: Derivations) -> Ints:
    """Return the row whose text has the highest expected BLEU against all of them."""
    layout, texts = decoding.model.layout, sources.spelt(found.words)
    scores = layout.values(found.raw) @ decoding.weights / (layout.size(decoding.weights) or 1.0)
    votes = (_VOTES * np.exp(_SHARPNESS * (scores - scores[0]))).astype(np.int64)
    metric = Scoring(tokenize="none").settle(texts, [texts])
    gains = consensus(metric, texts, np.array([0, len(texts)]), votes, Workers(1))
    return np.array([gains.argmax()])
