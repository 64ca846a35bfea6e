"""Minimum-Bayes-risk selection (Kumar and Byrne 2004) among a forest's best derivations."""

import numpy as np

from hopefear.lists.lists import best_rows
from hopefear.metrics.consensus import consensus
from hopefear.metrics.metric import Metric
from hopefear.options.scoring import ScoringOptions
from hopefear.runtime.arrays import Floats, Ints, owners_of
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts

# `consensus` takes away a candidate's one vote for itself, which among so many is nothing.
_VOTES = 1e9


def least_risky(texts: Texts, starts: Ints, log_probabilities: Floats) -> Ints:
    """Return the row of each list with the highest expected BLEU against the whole list."""
    highest = np.maximum.reduceat(log_probabilities, starts[:-1])[owners_of(starts)]
    votes = (_VOTES * np.exp(log_probabilities - highest)).astype(np.int64)
    metric = Metric.of(ScoringOptions(tokenize="none"), texts, [texts])
    return best_rows(consensus(metric, texts, starts, votes, Workers(1)), starts)
