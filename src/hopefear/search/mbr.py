"""Minimum-Bayes-risk output (Kumar and Byrne 2004), as a second pass."""

import numpy as np

from hopefear.metrics.consensus import consensus
from hopefear.metrics.metric import Metric
from hopefear.options.scoring import ScoringOptions
from hopefear.runtime.arrays import Floats, Ints, owners_of
from hopefear.runtime.parallel import Workers
from hopefear.search.second_pass import SecondPass
from hopefear.search.translations import Translations
from hopefear.text.store import Texts

_INVERSE_TEMPERATURE = 2.0  # for weights of norm 1
# `consensus` leaves out one vote of a candidate for itself. With so many, that is negligible.
_VOTES = 1e9


def expected_bleu(texts: Texts, starts: Ints, log_probabilities: Floats) -> Floats:
    """Each text's expected BLEU against the texts of its list."""
    highest = np.maximum.reduceat(log_probabilities, starts[:-1])[owners_of(starts)]
    votes = (_VOTES * np.exp(log_probabilities - highest)).astype(np.int64)
    metric = Metric.of(ScoringOptions(tokenize="none"), texts, [texts])
    return consensus(metric, texts, starts, votes, Workers(1))


def _rescore(batch: Translations) -> dict[str, Floats]:
    texts = batch.sources.speller.tokens(batch.words)
    log_probabilities = _INVERSE_TEMPERATURE / batch.weight_norm * batch.scores
    return {"ExpectedBleu": expected_bleu(texts, batch.starts, log_probabilities)}


# A text's probability is the sum over its derivations, so all of them are listed.
MINIMUM_BAYES_RISK = SecondPass([_rescore], {"ExpectedBleu": 1.0}, candidates=200, distinct=False)
