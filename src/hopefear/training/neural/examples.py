"""Sentence pairs as pieces, and batches of them."""

from typing import Any, NamedTuple

import numpy as np

from hopefear.models.neural.ensemble import LONGEST, in_order
from hopefear.models.neural.seq2seq import Padded, padded
from hopefear.models.neural.subwords import UNKNOWN, Subwords
from hopefear.runtime.arrays import Ints, split_rows, starts_of
from hopefear.text.vocabulary import Corpus, Sentences

# Kernels are made for each shape of batch, so few shapes are faster.
_SENTENCES_STEP = 8


class Examples(NamedTuple):
    source: Sentences
    target: Sentences

    @classmethod
    def of(cls, subwords: Subwords, written: int, source: Corpus, target: Corpus) -> "Examples":
        read, wanted = (
            side.sentences.expanded(Sentences.of(subwords.encode([[x] for x in side.vocabulary])))
            for side in (source, target)
        )
        wanted.words[wanted.words >= written] = UNKNOWN
        (rows,) = (np.maximum(read.lengths, wanted.lengths) <= LONGEST).nonzero()
        return cls(read.select(rows), wanted.select(rows))

    @property
    def sizes(self) -> tuple[int, int]:
        """The pieces of each side, with the edges that close its sentences."""
        source, target = (len(side.words) + len(side.lengths) for side in self)
        return source, target

    def for_direction(self, direction: str) -> "Examples":
        return Examples(*(in_order(direction, side) for side in self))

    def batches(self, pieces: int, random: np.random.Generator) -> list[Ints]:
        """The rows of each, in a random order. Pairs of like length go together."""
        lengths = self.target.lengths
        longer = np.maximum(self.source.lengths, lengths)
        order = np.lexsort((random.random(len(lengths)), lengths, longer))
        cuts = [0]
        for part in split_rows(starts_of(lengths[order] + 1), pieces)[1:]:
            size = part.start - cuts[-1]
            cuts.append(part.start - size % _SENTENCES_STEP * (size > 3 * _SENTENCES_STEP))
        batches = np.split(order, cuts[1:])
        return [batches[at] for at in random.permutation(len(batches)) if len(batches[at])]

    def tensors(self, rows: Ints, device: Any) -> tuple[Padded, Padded]:
        return padded(self.source.select(rows), device), padded(self.target.select(rows), device)
