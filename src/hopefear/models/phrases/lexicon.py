"""Word translation probabilities, as relative frequencies of links."""

import math
from typing import NamedTuple, Self

import numpy as np

from hopefear.arrays import Counts, Floats, Ints, Records, Singles
from hopefear.kernel import kernel
from hopefear.models.phrases.sides import BOUNDARY, Side
from hopefear.models.phrases.spans import Spans
from hopefear.models.word_pairs import WordPairs, slot_of

# Moses keeps this many, which moves the logarithms of small probabilities noticeably.
_DECIMALS = 7
_FLOOR = 10.0**-_DECIMALS


class _Language(NamedTuple):
    words: Counts  # per position, counting the boundary as word 0
    shares: Floats  # per word: one over its number of links, those to nothing included
    nulls: Floats  # per word: its probability given no link

    @classmethod
    def of(cls, side: Side) -> Self:
        words = side.words - np.int32(BOUNDARY)
        fertilities = side.fertilities
        unlinked = np.bincount(words, fertilities == 0)
        links = np.bincount(words, fertilities) + unlinked
        return cls(words, 1 / np.maximum(links, 1), unlinked / max(unlinked.sum(), 1))


class Lexicon(NamedTuple):
    pairs: Records  # the slots of `WordPairs`, which count links
    source: _Language
    target: _Language
    # Koehn, Och and Marcu's (2003) lexical weight is a product over words. A phrase pair holds all
    # the links of its words, so each factor is the same in every pair: these are running log sums.
    source_weights: Floats
    target_weights: Floats

    @classmethod
    def of(cls, source_side: Side, target_side: Side) -> Self:
        source, target = _Language.of(source_side), _Language.of(target_side)
        in_source = np.repeat(np.arange(len(source.words)), source_side.fertilities)
        in_target = source_side.partners
        sources, targets = source.words[in_source], target.words[in_target]
        pairs = WordPairs()
        ones = np.ones(len(sources), np.float32)
        pairs.add(sources, targets, ones, ones)
        counts, _ = pairs.get(sources, targets)
        return cls(
            pairs.slots,
            source,
            target,
            _running_weights(source, source_side, in_source, counts * target.shares[targets]),
            _running_weights(target, target_side, in_target, counts * source.shares[sources]),
        )

    def model1(self, sources: Spans, targets: Spans) -> Singles:
        """Return ln p(source | target) and ln p(target | source), over all inner alignments."""
        scores = np.empty((2, len(sources.firsts)), np.float32)
        _model1(self, sources, targets, np.empty(targets.lengths.max(initial=0)), scores)
        return scores


def _running_weights(
    language: _Language, side: Side, ends: Ints | Counts, weights: Floats
) -> Floats:
    fertilities = side.fertilities
    linked = np.bincount(ends, weights.round(_DECIMALS), len(fertilities))
    unlinked = language.nulls.round(_DECIMALS)[language.words]
    means = np.where(fertilities > 0, linked / np.maximum(fertilities, 1), unlinked)
    return np.append(0, np.log(np.maximum(means, _FLOOR)).cumsum())


@kernel
def _model1(
    lexicon: Lexicon, sources: Spans, targets: Spans, target_sums: Floats, scores: Singles
) -> None:
    source, target = lexicon.source, lexicon.target
    for row in range(len(sources.firsts)):
        source_words = source.words[sources.firsts[row] :][: sources.lengths[row]]
        target_words = target.words[targets.firsts[row] :][: targets.lengths[row]]
        for j, target_word in enumerate(target_words):
            target_sums[j] = target.nulls[target_word]
        reverse = forward = 0.0
        for source_word in source_words:
            total = source.nulls[source_word]
            for j, target_word in enumerate(target_words):
                count = lexicon.pairs[slot_of(lexicon.pairs, source_word, target_word)].forward
                total += count * target.shares[target_word]
                target_sums[j] += count * source.shares[source_word]
            reverse += math.log(total / (len(target_words) + 1))
        for total in target_sums[: len(target_words)]:
            forward += math.log(total / (len(source_words) + 1))
        scores[0, row], scores[1, row] = reverse, forward
