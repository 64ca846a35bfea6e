"""Lexical scores of rules, from counts of links that one sentence pair can be taken out of."""

from typing import Annotated

import numpy as np

from hopefear.models.grammar.bitext import Bitext
from hopefear.models.grammar.settings import MAX_SYMBOLS
from hopefear.models.phrases.sides import BOUNDARY
from hopefear.models.word_pairs import WORD_PAIR, WordPairs, slot_of
from hopefear.runtime.arrays import FloatMatrix, Floats, Records
from hopefear.runtime.kernel import inlined, kernel
from hopefear.text.vocabulary import Sentences

# Words move up to make room for NULL, the partner of unlinked ones. In a slot `forward` counts
# links. Paired with NULL, a word has the total of its links in `reverse`; paired with itself, NULL
# has the numbers of unlinked source words and of unlinked target words.
_NULL, _FIRST_WORD = 0, 1
NOTHING_LEFT_OUT: Records = WordPairs().slots[:1].copy()


def count_links(text: Bitext, start: int, end: int, low: int, high: int) -> Records:
    """Count the links of the sentences between these source, and these target, positions."""
    fertilities = np.diff(text.link_starts[low : high + 1])
    source, target = text.source[start:end], text.target[low:high]
    partners = text.partners[text.link_starts[low] : text.link_starts[high]]
    lone_sources = source[text.source_reach["high"][start:end] == 0]
    lone_targets = target[fertilities == 0]
    null = np.int32(BOUNDARY - 1)
    null_sources = np.full_like(lone_targets, null)
    sources = np.concatenate([text.source[partners], lone_sources, null_sources])
    null_targets = np.full_like(lone_sources, null)
    targets = np.concatenate([target.repeat(fertilities), null_targets, lone_targets])
    real = sources != BOUNDARY
    sources, targets = ((side[real] + _FIRST_WORD).clip(_NULL) for side in (sources, targets))
    pairs = WordPairs()
    ones = np.ones(len(sources), np.float32)
    pairs.add(sources, targets, ones, 0 * ones)
    for side, order in ((sources, 1), (targets, -1)):
        # Totals are added at once, as single precision stops counting at 16 million.
        words, counts = np.unique(side, return_counts=True)
        firsts, seconds = (words, np.full_like(words, _NULL))[::order]
        totals = counts.astype(np.float32)
        forward = totals * (words == _NULL) * (side is targets)
        pairs.add(firsts, seconds, forward, totals - forward)
    return pairs.slots


def lexical_probabilities(
    counts: Records, left_out: Records, sources: Sentences, targets: Sentences
) -> Floats:
    """Return rows for p(f|e) and p(e|f) by each word's best partner, and then by the mean one."""
    scores = np.ones((4, len(sources.starts) - 1))
    _multiply(counts, left_out, sources, targets, np.empty((3, MAX_SYMBOLS)), scores)
    return scores


@inlined
def _counts(counts: Records, left_out: Records, source: int, target: int) -> tuple[float, float]:
    slot = counts[np.uint64(slot_of(counts, source, target))]
    if len(left_out) > 1 and slot.key:
        removed = left_out[np.uint64(slot_of(left_out, source, target))]
        return slot.forward - removed.forward, slot.reverse - removed.reverse
    return slot.forward, slot.reverse


@inlined
def _share(total: float) -> float:
    return 1 / max(total, 1.0)


@kernel
def _multiply(
    counts: Annotated[Records, WORD_PAIR],
    left_out: Annotated[Records, WORD_PAIR],
    sources: Sentences,
    targets: Sentences,
    scratch: FloatMatrix,
    scores: FloatMatrix,
) -> None:
    shares, bests, sums = scratch[0], scratch[1], scratch[2]  # per source symbol
    lone_sources, lone_targets = _counts(counts, left_out, _NULL, _NULL)
    null_source, null_target = _share(lone_targets), _share(lone_sources)
    for rule in range(scores.shape[1]):
        source = sources.words[sources.starts[rule] : sources.starts[rule + 1]]
        source_partners = target_partners = 1
        for i, word in enumerate(source):
            if word >= 0:
                unlinked, links = _counts(counts, left_out, word + _FIRST_WORD, _NULL)
                shares[i] = _share(links)
                bests[i] = sums[i] = unlinked * null_target
                source_partners += 1
        for at in range(targets.starts[rule], targets.starts[rule + 1]):
            if targets.words[at] < 0:
                continue
            target = targets.words[at] + _FIRST_WORD
            unlinked, links = _counts(counts, left_out, _NULL, target)
            share = _share(links)
            best = total = unlinked * null_source
            for i, word in enumerate(source):
                if word >= 0:
                    count, _ = _counts(counts, left_out, word + _FIRST_WORD, target)
                    bests[i], sums[i] = max(bests[i], count * share), sums[i] + count * share
                    best = max(best, count * shares[i])
                    total = total + count * shares[i]
            scores[1, rule] *= best
            scores[3, rule] *= total / source_partners
            target_partners += 1
        for i, word in enumerate(source):
            if word >= 0:
                scores[0, rule] *= bests[i]
                scores[2, rule] *= sums[i] / target_partners
