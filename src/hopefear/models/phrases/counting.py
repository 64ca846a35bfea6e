"""Counting the phrase pairs of a shard.

A shard holds every occurrence of some source words, and the pairs that begin with them. So the
counts of pairs and of source phrases are complete, and only other totals span several shards.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.phrases.lexicon import Lexicon
from hopefear.models.phrases.occurrences import PHRASE, Occurrences, find_occurrences
from hopefear.models.phrases.settings import PhraseSettings
from hopefear.models.phrases.sides import Side
from hopefear.models.phrases.spans import Spans
from hopefear.models.phrases.tallies import Tally
from hopefear.models.rules import ORIENTATIONS
from hopefear.runtime.arrays import Flags, Hashes, Int32Array, Int32Matrix, Ints, Records, Singles
from hopefear.runtime.grouping import group_items
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.runtime.sorting import top_rows

# The columns of a pair's counts. Summed over a phrase, PARTNERS counts its distinct translations.
VOTES, PARTNERS, FIRST_ORIENTATION = range(3)
ORIENTATION_COLUMNS = slice(FIRST_ORIENTATION, None)
_MOST_DISCOUNTED = 4
_WORTH_OF_VOTE = 1e4  # more than the lexical weights of two pairs can differ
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

    sources: Records  # the phrases of an occurrence with the most frequent inner alignment
    targets: Records
    orientations: Int32Array  # (pairs, 6): votes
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
    sides = corpus.source, corpus.target
    found = find_occurrences(*sides, corpus.lexicon, firsts, settings.max_length)
    pairs, examples = number_distinct(_joined(found.sources["key"], found.targets["key"]))
    counts = np.zeros((len(examples), FIRST_ORIENTATION + 2 * ORIENTATIONS), np.int32)
    _count(found, pairs, counts)
    best, sources, targets = _best_alignments(corpus, found, pairs, examples)

    summed = counts if settings.reordering_prior else counts[:, :FIRST_ORIENTATION]
    by_source, by_target = (Tally.of(each["key"].copy(), summed) for each in (sources, targets))
    votes = counts[:, VOTES].copy()
    seen = corpus.occurrences(votes)
    keep = _not_too_rare(settings, sources, targets, votes, seen)
    keep &= (targets["unlinked"] == 0) | (
        votes >= settings.min_filler_share * by_source.column(VOTES)
    )
    if settings.max_translations:
        weights = sources["weight"] + targets["weight"]
        keep &= _among_best(by_source, votes, weights, settings.max_translations)
    kept = np.flatnonzero(keep)
    all_orientations = [np.bincount(x, minlength=ORIENTATIONS) for x in (found.before, found.after)]
    return PairCounts(
        sources.take(kept),
        targets.take(kept),
        counts[:, ORIENTATION_COLUMNS][kept],
        by_source.of_items(kept).completed(),
        by_target.of_items(kept),
        corpus.classes and _templates(corpus.classes, found, best[kept]),
        np.bincount(seen.clip(max=_MOST_DISCOUNTED + 1), minlength=_MOST_DISCOUNTED + 2),
        np.concatenate(all_orientations),
    )


def _joined(one: Hashes, other: Hashes) -> Hashes:
    return one * _ODD + other


def _best_alignments(
    corpus: AlignedCorpus, found: Occurrences, pairs: Ints, examples: Ints
) -> tuple[Ints, Records, Records]:
    """Return an occurrence of each pair with its commonest inner links, and its two phrases."""
    variants, _ = number_distinct(_joined(pairs.view(np.uint64), found.links))
    votes = np.bincount(variants)
    # The two weights break ties differently, and the table shows the target's choice.
    for_source, for_target = examples.copy(), examples.copy()
    ballot = pairs, variants, votes
    _choose_alignments(corpus.source, found.sources, found.targets, *ballot, for_source)
    _choose_alignments(corpus.target, found.targets, found.sources, *ballot, for_target)
    sources = found.sources.take(for_target)
    sources["weight"] = found.sources["weight"][for_source]
    return for_target, sources, found.targets.take(for_target)


def _not_too_rare(
    settings: PhraseSettings,
    sources: Records,
    targets: Records,
    votes: Int32Array,
    seen: Int32Array,
) -> Flags:
    allowed = sources["length"] <= (settings.max_singleton_length or settings.max_length)
    if settings.max_singleton_edges is not None:
        allowed &= sources["edges"] + targets["edges"] <= settings.max_singleton_edges
    allowed &= (votes >= settings.min_votes) | (sources["length"] == 1)
    return np.asarray(allowed | (seen > 1))


def _among_best(by_source: Tally, votes: Int32Array, weights: Singles, limit: int) -> Flags:
    """Mark each source's `limit` best pairs, by count and then by lexical weight."""
    is_kept = by_source.column(PARTNERS) <= limit
    (crowded,) = (~is_kept).nonzero()
    starts, order = group_items(by_source.rows[crowded], len(by_source.keys))
    crowded = crowded[order]
    scores = votes[crowded] * _WORTH_OF_VOTE + weights[crowded]
    is_kept[crowded[top_rows(scores, np.unique(starts).astype(np.int64), limit)[0]]] = True
    return is_kept


def _templates(classes: tuple[Int32Array, Int32Array], found: Occurrences, kept: Ints) -> Templates:
    sources, targets = (
        Spans.of(found.sources).hashes(classes[0]),
        Spans.of(found.targets).hashes(classes[1]),
    )
    keys = sources, targets, _joined(_joined(sources, targets), found.links)
    ones = np.ones((len(sources), 1), np.int32)
    return Templates(*(Tally.of(each, ones).of_items(kept) for each in keys))


@kernel
def _count(found: Occurrences, pairs: Ints, counts: Int32Matrix) -> None:
    for occurrence, pair in enumerate(pairs):
        counts[pair, VOTES] += 1
        counts[pair, PARTNERS] = 1
        counts[pair, FIRST_ORIENTATION + found.before[occurrence]] += 1
        counts[pair, FIRST_ORIENTATION + ORIENTATIONS + found.after[occurrence]] += 1


@kernel
def _choose_alignments(
    side: Side,
    phrases: Annotated[Records, PHRASE],
    others: Annotated[Records, PHRASE],
    pairs: Ints,
    variants: Ints,
    votes: Ints,
    best: Ints,
) -> None:
    """Replace each pair's occurrence by any whose inner links have more votes."""
    for new, pair in enumerate(pairs):
        old = best[pair]
        if variants[new] != variants[old]:
            lead = votes[variants[new]] - votes[variants[old]]
            if lead > 0 or (lead == 0 and _sorts_later(side, phrases, others, new, old)):
                best[pair] = new


@inlined
def _sorts_later(side: Side, phrases: Records, others: Records, one: int, two: int) -> bool:
    """Break ties as Moses does, by comparing the lists of each word's partners in turn."""
    for offset in range(as_int(phrases[one].length)):
        here, there = phrases[one].first + offset, phrases[two].first + offset
        ours = side.partners[side.starts[here] : side.starts[here + 1]]
        theirs = side.partners[side.starts[there] : side.starts[there + 1]]
        for our, their in zip(ours, theirs):
            if our - others[one].first != their - others[two].first:
                return bool(our - others[one].first > their - others[two].first)
        if len(ours) != len(theirs):
            return len(ours) > len(theirs)
    return False
