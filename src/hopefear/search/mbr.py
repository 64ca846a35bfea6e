"""Minimum-Bayes-risk output (Kumar and Byrne 2004)."""

import numpy as np

from hopefear.metrics.consensus import consensus
from hopefear.metrics.metric import Metric
from hopefear.options.scoring import ScoringOptions
from hopefear.runtime.arrays import Floats, Ints, owners_of
from hopefear.runtime.parallel import Workers
from hopefear.search.translations import Translations
from hopefear.text.store import Texts

INVERSE_TEMPERATURE = 2.0  # for weights of norm 1
# `consensus` leaves out one vote of a candidate for itself. With so many, that is negligible.
_VOTES = 1e9


def expected_bleu(texts: Texts, starts: Ints, log_probabilities: Floats) -> Floats:
    """Each text's expected BLEU against the texts of its list."""
    highest = np.maximum.reduceat(log_probabilities, starts[:-1])[owners_of(starts)]
    votes = (_VOTES * np.exp(log_probabilities - highest)).astype(np.int64)
    metric = Metric.of(ScoringOptions(tokenize="none"), texts, [texts])
    return consensus(metric, texts, starts, votes, Workers(1))


def least_risky(batch: Translations) -> Translations:
    """Keep each sentence's candidate of the highest expected BLEU. Of equals, the first."""
    texts = batch.sources.speller.tokens(batch.words)
    log_probabilities = INVERSE_TEMPERATURE / batch.weight_norm * batch.scores
    gains = expected_bleu(texts, batch.starts, log_probabilities)
    return batch.take(np.lexsort((-gains, owners_of(batch.starts)))[batch.starts[:-1]])
