"""Rules that translate a word as nothing (Li et al. 2008).

Without them, an article that the target language lacks can go only with a neighbour that the corpus
has beside it. Next to any other word it must become something, and the output fills with strays.
"""

from typing import NamedTuple, Self

import numpy as np

from hopefear.models.phrases.counting import AlignedCorpus
from hopefear.models.phrases.settings import OMITTED
from hopefear.models.phrases.sides import BOUNDARY
from hopefear.models.phrases.spans import Spans
from hopefear.runtime.arrays import Floats, Singles

# A word may be omitted if it has no link so often, and in this share of its occurrences.
_FEWEST_UNLINKED, _SHARE_UNLINKED = 5, 1 / 3
# Those must be this share of the whole text, as only a function word's are. `name` and `type` often
# lack links too, where the target language makes compounds of them.
_SHARE_OF_TEXT = 0.0025


class Omissions(NamedTuple):
    sources: Spans  # an unlinked occurrence of each word
    counts: Floats  # of those occurrences
    shares: Floats  # of all the word's occurrences
    nulls: Floats  # of all unlinked words

    @classmethod
    def of(cls, corpus: AlignedCorpus, wanted: bool) -> Self:
        words = corpus.source.words
        (places,) = ((corpus.source.fertilities == 0) & wanted).nonzero()
        found, firsts, votes = np.unique(words[places], return_index=True, return_counts=True)
        counts, shares = votes / corpus.alignments, votes / np.bincount(words + 1)[found + 1]
        kept = (counts >= _FEWEST_UNLINKED) & (shares >= _SHARE_UNLINKED)
        kept &= votes >= _SHARE_OF_TEXT * np.count_nonzero(words != BOUNDARY)
        sources = Spans(places[firsts[kept]].astype(np.int32), np.ones(kept.sum(), np.uint8))
        return cls(sources, counts[kept], shares[kept], votes[kept] / len(places))

    @property
    def targets(self) -> Spans:
        return Spans(*map(np.zeros_like, self.sources))

    def scores(self, names: list[str]) -> Singles:
        """Those of a phrase pair whose target is the empty word."""
        given_nothing, given_word, counts = np.log([self.nulls, self.shares, self.counts])
        by_name = {
            "TranslationModel0[0]": given_nothing,
            "TranslationModel0[1]": given_nothing,
            "TranslationModel0[2]": given_word,
            "TranslationModel0[3]": given_word,
            "PairCount0[2]": counts,
            "Lexicon0[0]": given_nothing,
            "UnlinkedWords0[0]": 1,
            "UnlinkedEdges0[0]": 2,
            OMITTED: 1,
        }
        scores = np.zeros((len(counts), len(names)), np.float32)
        for column, name in zip(scores.T, names):
            column[:] = by_name.get(name, 0)
        return scores
