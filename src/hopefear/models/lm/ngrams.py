"""A back-off n-gram model as plain lists: what an ARPA file holds and an estimator makes."""

from dataclasses import dataclass

from hopefear.runtime.arrays import Int32Array, Ints, Singles
from hopefear.text.vocabulary import Vocabulary

# These are words 0, 1 and 2 of every model's vocabulary.
MARKERS = ("<unk>", "<s>", "</s>")
UNSEEN, BEGIN, END = range(3)


@dataclass(frozen=True)
class Ngrams:
    """The n-grams of order n are rows starts[n - 1]:starts[n], and unigram w is row w.

    With every n-gram, the model has the two that lack its first and its last word.
    """

    vocabulary: Vocabulary
    starts: Ints
    words: Int32Array  # each n-gram's last
    contexts: Int32Array  # the row without that word; -1 for a unigram
    suffixes: Int32Array  # the row without its first word; -1 for a unigram
    probabilities: Singles  # log10
    backoffs: Singles  # log10

    @property
    def order(self) -> int:
        return len(self.starts) - 1
