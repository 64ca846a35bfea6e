"""Word translation probabilities, as relative frequencies of links."""

import math
from typing import Annotated, NamedTuple, Self

import numpy as np

from hopefear.models.phrases.sides import Side
from hopefear.models.phrases.spans import Spans
from hopefear.models.word_pairs import WORD_PAIR, WordPairs, slot_of
from hopefear.runtime.arrays import Floats, Int32Array, Records, SingleMatrix, Singles
from hopefear.runtime.kernel import inlined, kernel
from hopefear.runtime.parallel import Workers

# Moses keeps seven decimals, which moves the logarithms of small probabilities noticeably.
_STEPS = 1e7
_POSITIONS_AT_A_TIME = 1 << 20


class _Language(NamedTuple):
    """Here word w is number w + 1, so that the boundary is 0."""

    words: Int32Array  # per position, as on its `Side`
    shares: Floats  # per word: one over its number of links, those to NULL included
    nulls: Floats  # per word: its probability given no link

    @classmethod
    def of(cls, side: Side) -> Self:
        links, unlinked = np.zeros((2, side.words.max() + 2))
        _count_links(side, links, unlinked)
        return cls(side.words, 1 / np.maximum(links, 1), unlinked / max(unlinked.sum(), 1))


class Lexicon(NamedTuple):
    pairs: Annotated[Records, WORD_PAIR]  # the slots of `WordPairs`, which count links
    source: _Language
    target: _Language
    # Koehn, Och and Marcu's (2003) lexical weight is a product over words. A phrase pair holds all
    # the links of its words, so each factor is the same in every pair: these are their logarithms.
    source_weights: Singles
    target_weights: Singles

    @classmethod
    def of(cls, source_side: Side, target_side: Side, workers: Workers) -> Self:
        source, target = _Language.of(source_side), _Language.of(target_side)
        pairs = WordPairs()
        for first in range(0, len(source.words), _POSITIONS_AT_A_TIME):
            starts = source_side.starts[first : first + _POSITIONS_AT_A_TIME + 1]
            sources = source.words[first : first + len(starts) - 1].repeat(np.diff(starts))
            ones = np.ones(len(sources), np.float32)
            linked = target.words[source_side.partners[starts[0] : starts[-1]]]
            pairs.add(sources + 1, linked + 1, ones, ones)
        weights = np.empty(len(source.words), np.float32), np.empty(len(target.words), np.float32)
        both = zip(
            (True, False), (source_side, target_side), (source, target), (target, source), weights
        )
        workers.map(lambda each: _weigh(pairs.slots, *each), list(both), "weighing words")
        return cls(pairs.slots, source, target, *weights)

    def model1(self, sources: Spans, targets: Spans) -> Singles:
        """Return ln p(source | target) and ln p(target | source), over all inner alignments."""
        scores = np.empty((2, len(sources.firsts)), np.float32)
        _model1(self, sources, targets, np.empty(targets.lengths.max(initial=0)), scores)
        return scores


@kernel
def _count_links(side: Side, links: Floats, unlinked: Floats) -> None:
    for position, word in enumerate(side.words):
        fertility = side.starts[position + 1] - side.starts[position]
        links[word + 1] += max(fertility, 1)
        unlinked[word + 1] += fertility == 0


@kernel
def _weigh(
    pairs: Annotated[Records, WORD_PAIR],
    is_source: bool,
    side: Side,
    language: _Language,
    other: _Language,
    weights: Singles,
) -> None:
    for position in range(len(side.words)):
        word = side.words[position] + 1
        partners = side.partners[side.starts[position] : side.starts[position + 1]]
        total = 0.0
        for partner in partners:
            given = other.words[partner] + 1
            slot = slot_of(pairs, word, given) if is_source else slot_of(pairs, given, word)
            total += _rounded(pairs[slot].forward * other.shares[given])
        mean = total / len(partners) if len(partners) else _rounded(language.nulls[word])
        weights[position] = math.log(max(mean, 1 / _STEPS))


@inlined
def _rounded(probability: float) -> float:
    return float(np.rint(probability * _STEPS) / _STEPS)


@kernel
def _model1(
    lexicon: Lexicon, sources: Spans, targets: Spans, target_sums: Floats, scores: SingleMatrix
) -> None:
    source, target = lexicon.source, lexicon.target
    for row in range(len(sources.firsts)):
        source_words = source.words[sources.firsts[row] :][: sources.lengths[row]]
        target_words = target.words[targets.firsts[row] :][: targets.lengths[row]]
        for j, target_word in enumerate(target_words):
            target_sums[j] = target.nulls[target_word + 1]
        reverse = forward = 0.0
        for source_word in source_words:
            total = source.nulls[source_word + 1]
            for j, target_word in enumerate(target_words):
                slot = slot_of(lexicon.pairs, source_word + 1, target_word + 1)
                count = lexicon.pairs[slot].forward
                total += count * target.shares[target_word + 1]
                target_sums[j] += count * source.shares[source_word + 1]
            reverse += math.log(total / (len(target_words) + 1))
        for total in target_sums[: len(target_words)]:
            forward += math.log(total / (len(source_words) + 1))
        scores[0, row], scores[1, row] = reverse, forward
