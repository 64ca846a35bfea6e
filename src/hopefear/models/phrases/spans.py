"""Phrases as places in a corpus, and the words and links that they stand for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopefear.models.phrases.sides import Side
from hopefear.models.rules import LINK_BASE
from hopefear.runtime.arrays import Bytes, Hashes, Int32Array, Records, starts_of
from hopefear.runtime.hashing import hash_rows
from hopefear.runtime.kernel import kernel
from hopefear.text.vocabulary import Sentences


class Spans(NamedTuple):
    firsts: Int32Array  # positions on a `Side`
    lengths: Bytes

    @classmethod
    def of(cls, phrases: Records) -> "Spans":
        return cls(phrases["first"].copy(), phrases["length"].copy())

    @classmethod
    def joined(cls, parts: Sequence["Spans"]) -> "Spans":
        return cls(*map(np.concatenate, zip(*parts)))

    def total(self, running: NDArray[Any]) -> NDArray[Any]:
        """Sum a value per position over each span, given its running sum from 0."""
        return np.asarray(running[self.firsts + self.lengths] - running[self.firsts])

    def hashes(self, words: Int32Array) -> Hashes:
        return hash_rows(*self.phrases(words))

    def phrases(self, words: Int32Array) -> Sentences:
        starts = starts_of(self.lengths)
        phrases = Sentences(np.empty(starts[-1], np.int32), starts)
        _copy_spans(words, self.firsts, phrases)
        return phrases


def inner_links(source: Side, sources: Spans, targets: Spans) -> Sentences:
    starts = starts_of(sources.total(source.starts))
    links = Sentences(np.empty(starts[-1], np.int32), starts)
    _copy_links(source, sources, targets.firsts, links.words)
    return links


@kernel
def _copy_spans(words: Int32Array, firsts: Int32Array, phrases: Sentences) -> None:
    for row, first in enumerate(firsts):
        start = phrases.starts[row]
        for offset in range(phrases.starts[row + 1] - start):
            phrases.words[start + offset] = words[first + offset]


@kernel
def _copy_links(source: Side, sources: Spans, target_firsts: Int32Array, links: Int32Array) -> None:
    count = 0
    for row, first in enumerate(sources.firsts):
        for offset in range(sources.lengths[row]):
            for link in range(source.starts[first + offset], source.starts[first + offset + 1]):
                links[count] = offset * LINK_BASE + source.partners[link] - target_firsts[row]
                count += 1
