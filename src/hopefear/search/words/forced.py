"""Which pairs of a word list a model of single words can produce."""

import numpy as np

from hopefear.files.parallel_corpus import ParallelText
from hopefear.search.forced import Forced
from hopefear.search.source import check_lengths
from hopefear.search.words.decoder import WordDecoder
from hopefear.text.orthography import clean


def force_words(decoder: WordDecoder, pairs: ParallelText) -> Forced:
    """Each source is one word, and lengths are in letters. The table is not consulted."""
    check_lengths(pairs.source, pairs.source_name, 1)
    targets = map(decoder.orthography.target.as_stored, pairs.target)
    answers, reached = decoder.forced(list(map(clean, pairs.source)), list(targets))
    letters = np.array([len(answer.letters) for answer in answers], np.int64)
    whole = np.array([answer.path is not None for answer in answers], np.int64)
    scores = np.array([answer.score for answer in answers]) / letters.clip(1)
    return Forced(letters, reached, whole, np.where(whole, scores, np.nan), pairs.lines)
