"""Sentence gains: one number per candidate that stands in for a corpus metric.

The BLEU+1 variants are those of Nakov et al. (2012), on a scale of 0 to 1.
"""

from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError
from hopefear.metrics.scores import (
    BLEU,
    BLEU_ORDER,
    HYPOTHESIS_LENGTH,
    MATCHES,
    REFERENCE_LENGTH,
    Scorer,
)
from hopefear.runtime.arrays import Floats, Int32Array

# A background that decays by 0.9 per sentence (Chiang et al. 2008) holds this many.
DOCUMENT_SENTENCES = 10


class BleuVariant(NamedTuple):
    added: tuple[int, ...] = (1, 1, 1, 1)  # to the matches and the total of each order
    grounded: bool = False  # less the precision of a candidate with no match
    longer_reference: bool = False  # the brevity penalty is smoothed too
    scaled: bool = False  # references grow by as much as the current output is too short
    clipped: bool = True  # no reward for passing the reference's length


BLEU_VARIANTS = {
    "lin-och": BleuVariant(added=(0, 1, 1, 1)),
    "plus-one": BleuVariant(),
    "unsmoothed": BleuVariant(added=(0, 0, 0, 0)),
    "grounded": BleuVariant(grounded=True),
    "smoothed-bp": BleuVariant(longer_reference=True),
    "grounded-smoothed-bp": BleuVariant(grounded=True, longer_reference=True),
    "scaled": BleuVariant(scaled=True),
    "unclipped": BleuVariant(clipped=False),
    "scaled-unclipped": BleuVariant(scaled=True, clipped=False),
}


def sentence_gains(name: str, scorer: Scorer, statistics: Int32Array, current: Floats) -> Floats:
    """`current` is the mean row of statistics of the output as it stands."""
    if name == "sentence":
        return scorer.gains(statistics) / 100
    if name == "document":
        return gains_in_context(scorer, statistics, current, DOCUMENT_SENTENCES) / 100
    if scorer.kind != BLEU:
        raise InputError(
            f"{name} is a variant of BLEU; other metrics take `document` or `sentence`"
        )
    return _smoothed_bleu(BLEU_VARIANTS[name], statistics, current)


def gains_in_context(
    scorer: Scorer, statistics: Int32Array, current: Floats, others: float
) -> Floats:
    """What each candidate adds to `others` average sentences, on the scale of one sentence."""
    return (scorer.gains(statistics, others * current) - scorer.gain(current)) * (others + 1)


def _smoothed_bleu(variant: BleuVariant, statistics: Int32Array, current: Floats) -> Floats:
    columns = statistics.T
    matched, guessed = np.ones((2, len(statistics)))
    for order, added in enumerate(variant.added):
        matched *= columns[MATCHES + order] + added
        guessed *= columns[MATCHES + BLEU_ORDER + order] + added
    guessed = np.maximum(guessed, 1)
    precision = np.sqrt(np.sqrt(matched / guessed))
    if variant.grounded:
        precision -= np.sqrt(np.sqrt(1 / guessed))
    length = columns[HYPOTHESIS_LENGTH]
    wanted = columns[REFERENCE_LENGTH] + variant.longer_reference
    if variant.scaled and current[HYPOTHESIS_LENGTH]:
        wanted = wanted * (current[REFERENCE_LENGTH] / current[HYPOTHESIS_LENGTH])
    exponent = 1 - wanted / np.maximum(length, 1)
    gains: Floats = precision * np.exp(np.minimum(exponent, 0) if variant.clipped else exponent)
    gains[length == 0] = 0
    return gains
