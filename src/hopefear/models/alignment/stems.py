"""Coarser words for the aligner, so that the forms of a rare word share their counts."""

import numpy as np

from hopefear.text.preparation.notation import JOINER
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, Vocabulary


def stemmed(corpus: Corpus, characters: int, lowercase: bool) -> Corpus:
    """Keep the first `characters` of each word, or all for 0. Common stems get low numbers."""
    words = map(str.casefold, corpus.vocabulary) if lowercase else corpus.vocabulary
    cut = (word.strip(JOINER)[: characters or None] for word in words)
    stems, numbers = Vocabulary.numbering(Texts.of(cut))
    text = numbers[corpus.sentences.words]
    order = np.argsort(-np.bincount(text, minlength=len(stems)), kind="stable")
    ranks = order.argsort().astype(np.int32)
    return Corpus(
        Vocabulary.of(stems.texts.take(order)), corpus.sentences._replace(words=ranks[text])
    )
