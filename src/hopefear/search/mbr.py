"""Minimum-Bayes-risk selection (Kumar and Byrne 2004) among a forest's best derivations."""

import numpy as np

from hopefear.arrays import Floats
from hopefear.metrics.consensus import consensus
from hopefear.metrics.metric import Scoring
from hopefear.parallel import Workers
from hopefear.text.store import Texts

# `consensus` takes away a candidate's one vote for itself, which among so many is nothing.
_VOTES = 1e9


def least_risky(texts: Texts, log_probabilities: Floats) -> int:
    """Return the text with the highest expected BLEU against all of them."""
    votes = (_VOTES * np.exp(log_probabilities - log_probabilities.max())).astype(np.int64)
    metric = Scoring(tokenize="none").settle(texts, [texts])
    return int(consensus(metric, texts, np.array([0, len(texts)]), votes, Workers(1)).argmax())
