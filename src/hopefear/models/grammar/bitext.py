"""The aligned corpus, laid out so that a span's consistency takes one test."""

from typing import NamedTuple

import numpy as np

from hopefear.arrays import Counts, Ints, Records
from hopefear.hashing import hash_rows
from hopefear.kernel import as_int, inlined, kernel
from hopefear.models.alignment.links import Links
from hopefear.models.grammar.settings import MAX_SAMPLES, GrammarSettings
from hopefear.models.phrases.sides import BOUNDARY, Side, lay_out
from hopefear.text.vocabulary import Sentences

# The positions on the other side that a word's links cover. Without links, `high` is 0.
_REACH = np.dtype([("low", "i4"), ("high", "i4")])
_FAR = np.iinfo(np.int32).max
_LIMITS = np.dtype(
    [(name, "i8") for name in ("span", "symbols", "gaps", "samples", "loose", "drop_singletons")]
)


class Bitext(NamedTuple):
    """Positions are those of a `Side`. The pairs are shuffled, so a sample is the first matches."""

    source: Counts
    target: Counts
    source_reach: Records
    target_reach: Records
    link_starts: Counts  # target position p is linked to partners[link_starts[p]:link_starts[p+1]]
    partners: Counts
    phrases: Counts  # per source position: bit n says that the next n words are a tight phrase
    bounds: Ints  # (pairs, 4), in their given order: source start and end, target start and end
    limits: Records  # (1,)


def lay_out_bitext(
    source: Sentences, target: Sentences, links: Links, settings: GrammarSettings
) -> Bitext:
    links.check_fit(source.lengths, target.lengths, "the alignment")
    rows = np.arange(len(links) + 1)
    order = hash_rows(rows[:-1].astype(np.int32), rows).argsort(kind="stable")
    sides = lay_out(source.select(order), target.select(order), [links.select(order)])
    edges = [np.flatnonzero(side.words == BOUNDARY) for side in sides]
    bounds = np.empty((len(order), 4), np.int64)
    bounds[order] = np.stack([ends for each in edges for ends in (each[:-1] + 1, each[1:])], 1)
    source_side, target_side = sides
    source_reach, target_reach = map(_reach_of, sides)
    phrases = np.zeros(len(source_reach), np.int32)
    _mark_phrases(source_side.words, source_reach, target_reach, settings.max_span, phrases)
    sizes = settings.max_span, settings.max_symbols, settings.max_gaps
    limits = *sizes, settings.samples or MAX_SAMPLES, settings.loose, settings.drop_singletons
    return Bitext(
        source_side.words,
        target_side.words,
        source_reach,
        target_reach,
        target_side.starts,
        target_side.partners,
        phrases,
        bounds,
        np.array([limits], _LIMITS),
    )


def _reach_of(side: Side) -> Records:
    linked = (side.fertilities > 0) & (side.words != BOUNDARY)
    reach = np.empty(len(linked), _REACH)
    reach["low"] = np.where(linked, side.partners[side.starts[:-1]], _FAR)
    reach["high"] = np.where(linked, side.partners[side.starts[1:] - 1] + 1, 0)
    return reach


@kernel
def _mark_phrases(
    words: Counts, source: Records, target: Records, span: int, phrases: Counts
) -> None:
    for start in range(len(words)):
        if not source[start].high:
            continue
        low, high = source[start].low, source[start].high
        for last in range(start, start + span):
            low, high = min(low, source[last].low), max(high, source[last].high)
            if words[last] == BOUNDARY or high - low > span:
                break
            if source[last].high:
                back_start, back_end = project(target, low, high)
                if back_start < start:
                    break
                if back_end == last + 1:
                    phrases[start] |= 1 << back_end - start


@inlined
def project(reach: Records, start: int, end: int) -> tuple[int, int]:
    """Return the span on the other side that a span's links cover."""
    low, high = _FAR, 0
    for position in range(start, end):
        own = reach[np.uint64(position)]
        low, high = min(low, own.low), max(high, own.high)
    return as_int(low), as_int(high)


@inlined
def is_phrase(phrases: Counts, start: int, end: int) -> bool:
    return bool(phrases[np.uint64(start)] >> end - start & 1)
