"""A word-aligned corpus laid out for extraction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError
from hopefear.models.alignment.links import Links
from hopefear.runtime.arrays import Int32Array
from hopefear.runtime.grouping import group_items
from hopefear.text.vocabulary import Sentences

BOUNDARY = -1


class Side(NamedTuple):
    """One language's text as a single row, with a BOUNDARY before and after every sentence.

    Boundaries are linked to their counterparts, so sentence edges need no special treatment.
    A position is an index into `words`.
    """

    words: Int32Array
    starts: Int32Array  # position p is linked to partners[starts[p]:starts[p + 1]], which ascend
    partners: Int32Array  # positions on the other side

    @property
    def fertilities(self) -> Int32Array:
        return np.diff(self.starts)

    def relabelled(self, labels: Int32Array) -> Int32Array:
        """The row of words with a label for each, such as its class."""
        return np.append(labels, BOUNDARY).astype(np.int32)[self.words]


def lay_out(source: Sentences, target: Sentences, alignments: Sequence[Links]) -> tuple[Side, Side]:
    """Return the two sides, with the corpus repeated once for each alignment."""
    for links in alignments:
        links.check_fit(source.lengths, target.lengths, "the alignment")
    sources, source_links = _positions(source, alignments, [each.sources for each in alignments])
    targets, target_links = _positions(target, alignments, [each.targets for each in alignments])
    return _side(sources, source_links, target_links), _side(targets, target_links, source_links)


def _positions(
    sentences: Sentences, alignments: Sequence[Links], ends: Sequence[Int32Array]
) -> tuple[Int32Array, Int32Array]:
    """Return the row of words, and this side's end of every link."""
    once = np.insert(sentences.words, sentences.starts[:-1], BOUNDARY)
    words = np.append(np.tile(once, len(alignments)), np.int32(BOUNDARY))
    if len(words) > np.iinfo(np.int32).max // 2:
        raise InputError(f"{len(words):,} words are too many to extract from; use fewer")
    boundaries = np.flatnonzero(words == BOUNDARY).astype(np.int32)
    firsts = boundaries[:-1].reshape(len(alignments), -1) + 1
    linked = [first[links.pairs] + end for first, links, end in zip(firsts, alignments, ends)]
    return words, np.concatenate([boundaries, *linked], dtype=np.int32)


def _side(words: Int32Array, positions: Int32Array, linked_to: Int32Array) -> Side:
    starts, links = group_items(positions, len(words))
    return Side(words, starts, linked_to[links])


def positions_by_word(words: Int32Array, vocabulary: int) -> tuple[Int32Array, Int32Array]:
    """Word w is at positions[starts[w]:starts[w + 1]]. Return `starts` and `positions`."""
    starts, positions = group_items(words - np.int32(BOUNDARY), vocabulary + 1)
    return starts[1:] - starts[1], positions[starts[1] :]
