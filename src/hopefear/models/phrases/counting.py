"""Counting the phrase pairs of a shard.

A shard holds every occurrence of some source words, and the pairs that begin with them. So the
counts of pairs and of source phrases are complete, and only other totals span several shards.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopefear.models.phrases.lexicon import Lexicon
from hopefear.models.phrases.settings import PhraseSettings
from hopefear.models.phrases.sides import Side
from hopefear.models.phrases.spans import Occurrences, Spans, find_occurrences, inner_links
from hopefear.models.phrases.tallies import Tally
from hopefear.models.rules import ORIENTATIONS
from hopefear.runtime.arrays import Flags, Hashes, Int32Array, Ints, Singles
from hopefear.runtime.hashing import hash_rows, number_distinct
from hopefear.runtime.kernel import inlined, kernel

# The columns of a pair's counts. Summed over a phrase, PARTNERS counts its distinct translations.
VOTES, PARTNERS, FIRST_ORIENTATION = range(3)
ORIENTATION_COLUMNS = slice(FIRST_ORIENTATION, None)
_MOST_DISCOUNTED = 4
_ODD = np.uint64(0xD6E8FEB86659FD93)


@dataclass(frozen=True)
class AlignedCorpus:
    source: Side
    target: Side
    lexicon: Lexicon
    alignments: int  # how many are pooled; a vote is an occurrence in one of them
    classes: tuple[Int32Array, Int32Array] | None  # per position
    pieces: Int32Array | None  # the running count of target words' pieces beyond their first

    def occurrences(self, votes: Int32Array) -> Int32Array:
        """The fewest occurrences that can get so many votes."""
        return -(-votes // np.int32(self.alignments))


class Templates(NamedTuple):
    """Votes for phrases over word classes, and for their pair with its inner alignment."""

    sources: Tally
    targets: Tally
    pairs: Tally


class PairCounts(NamedTuple):
    """The pairs of a shard that are kept, with totals that include the others."""

    sources: Spans  # an occurrence with the most frequent inner alignment
    targets: Spans
    orientations: Int32Array  # (pairs, 6): votes
    lexical_weights: Singles  # (2, pairs): of the source, and of the target
    by_source: Tally
    by_target: Tally
    templates: Templates | None
    counts_of_counts: Ints  # the last is of all higher counts too
    all_orientations: Ints

    @property
    def votes(self) -> Int32Array:
        none = np.zeros(len(self.orientations), np.int32)
        return sum(self.orientations[:, :ORIENTATIONS].T, none)


def count_pairs(corpus: AlignedCorpus, settings: PhraseSettings, firsts: Int32Array) -> PairCounts:
    source, target = corpus.source, corpus.target
    found = find_occurrences(source, target, firsts, settings.max_length)
    source_keys = found.sources.hashes(source.words)
    target_keys = found.targets.hashes(target.words)
    link_keys = hash_rows(*inner_links(source, found.sources, found.targets))
    pairs, examples = number_distinct(_joined(source_keys, target_keys))
    counts = np.zeros((len(examples), FIRST_ORIENTATION + 2 * ORIENTATIONS), np.int32)
    _count(found, pairs, counts)
    best, weights = _best_alignments(corpus, found, link_keys, pairs, examples)

    summed = counts if settings.reordering_prior else counts[:, :FIRST_ORIENTATION]
    by_source = Tally.of(source_keys[examples], summed)
    by_target = Tally.of(target_keys[examples], summed)
    seen = corpus.occurrences(counts[:, VOTES])
    keep = _not_too_rare(corpus, settings, found.sources.take(best), found.targets.take(best), seen)
    has_filler = found.targets.take(best).total(target.unlinked_before) > 0
    keep &= ~has_filler | (counts[:, VOTES] >= settings.min_filler_share * by_source.column(VOTES))
    if settings.max_translations:
        keep[_surplus(by_source, counts[:, VOTES], weights, settings.max_translations)] = False
    kept = np.flatnonzero(keep)
    best = best[kept]
    return PairCounts(
        found.sources.take(best),
        found.targets.take(best),
        counts[:, ORIENTATION_COLUMNS][kept],
        weights.take(kept, 1),
        by_source.of_items(kept).completed(),
        by_target.of_items(kept),
        corpus.classes and _templates(corpus.classes, found, link_keys, best),
        np.bincount(seen.clip(max=_MOST_DISCOUNTED + 1), minlength=_MOST_DISCOUNTED + 2),
        np.concatenate([np.bincount(side, minlength=ORIENTATIONS) for side in found[2:]]),
    )


def _joined(one: Hashes, other: Hashes) -> Hashes:
    return one * _ODD + other


def _best_alignments(
    corpus: AlignedCorpus, found: Occurrences, link_keys: Hashes, pairs: Ints, examples: Ints
) -> tuple[Ints, Singles]:
    """Return an occurrence of each pair with its commonest inner links, and its lexical weights."""
    variants, _ = number_distinct(_joined(pairs.view(np.uint64), link_keys))
    votes = np.bincount(variants)[variants]
    # The two weights break ties differently, and the table shows the target's choice.
    for_source, for_target = examples.copy(), examples.copy()
    _choose_alignments(corpus.source, found.sources, found.targets, pairs, votes, for_source)
    _choose_alignments(corpus.target, found.targets, found.sources, pairs, votes, for_target)
    of_source = found.sources.take(for_source).total(corpus.lexicon.source_weights)
    of_target = found.targets.take(for_target).total(corpus.lexicon.target_weights)
    return for_target, np.array([of_source, of_target], np.float32)


def _not_too_rare(
    corpus: AlignedCorpus,
    settings: PhraseSettings,
    sources: Spans,
    targets: Spans,
    seen: Int32Array,
) -> Flags:
    allowed = sources.lengths <= (settings.max_singleton_length or settings.max_length)
    if settings.max_singleton_edges is not None:
        edges = sources.unlinked_edges(corpus.source) + targets.unlinked_edges(corpus.target)
        allowed &= edges <= settings.max_singleton_edges
    return allowed | (seen > 1)


def _surplus(by_source: Tally, votes: Int32Array, weights: Singles, limit: int) -> Ints:
    """The pairs that rank below `limit` among a source's, by count and then by lexical weight."""
    crowded = np.flatnonzero(by_source.column(PARTNERS) > limit)
    phrases = by_source.rows[crowded]
    order = np.lexsort((-weights[:, crowded].sum(axis=0), -votes[crowded], phrases))
    phrases = phrases[order]
    ranks = np.arange(len(order)) - phrases.searchsorted(phrases)
    return crowded[order[ranks >= limit]]


def _templates(
    classes: tuple[Int32Array, Int32Array], found: Occurrences, link_keys: Hashes, kept: Ints
) -> Templates:
    sources, targets = found.sources.hashes(classes[0]), found.targets.hashes(classes[1])
    keys = sources, targets, _joined(_joined(sources, targets), link_keys)
    ones = np.ones((len(sources), 1), np.int32)
    return Templates(*(Tally.of(each, ones).of_items(kept) for each in keys))


@kernel
def _count(found: Occurrences, pairs: Ints, counts: Int32Array) -> None:
    for occurrence, pair in enumerate(pairs):
        counts[pair, VOTES] += 1
        counts[pair, PARTNERS] = 1
        counts[pair, FIRST_ORIENTATION + found.before[occurrence]] += 1
        counts[pair, FIRST_ORIENTATION + ORIENTATIONS + found.after[occurrence]] += 1


@kernel
def _choose_alignments(
    side: Side, spans: Spans, others: Spans, pairs: Ints, votes: Ints, best: Ints
) -> None:
    """Replace each pair's occurrence by any whose inner links have more votes."""
    for occurrence, pair in enumerate(pairs):
        lead = votes[occurrence] - votes[best[pair]]
        if lead > 0 or (lead == 0 and _sorts_later(side, spans, others, occurrence, best[pair])):
            best[pair] = occurrence


@inlined
def _sorts_later(side: Side, spans: Spans, others: Spans, one: int, two: int) -> bool:
    """Break ties as Moses does, by comparing the lists of each word's partners in turn."""
    for offset in range(spans.lengths[one] if one != two else 0):
        here, there = spans.firsts[one] + offset, spans.firsts[two] + offset
        ours = side.partners[side.starts[here] : side.starts[here + 1]]
        theirs = side.partners[side.starts[there] : side.starts[there + 1]]
        for our, their in zip(ours, theirs):
            if our - others.firsts[one] != their - others.firsts[two]:
                return bool(our - others.firsts[one] > their - others.firsts[two])
        if len(ours) != len(theirs):
            return len(ours) > len(theirs)
    return False
