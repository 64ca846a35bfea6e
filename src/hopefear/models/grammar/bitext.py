"""The aligned corpus, laid out so that a span's consistency takes one test."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.alignment.links import Links
from hopefear.models.grammar.patterns import rooms_of
from hopefear.models.grammar.settings import MAX_SAMPLES, GrammarSettings
from hopefear.models.phrases.sides import BOUNDARY, Side, lay_out
from hopefear.runtime.arrays import Bytes, Int32Array, IntMatrix, Records
from hopefear.runtime.hashing import hash_rows
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.text.vocabulary import Sentences

# The positions on the other side that a word's links cover. Without links, `high` is 0.
_REACH = np.dtype([("low", "i4"), ("high", "i4")])
_FAR = np.iinfo(np.int32).max
_LIMITS = np.dtype([(name, "i8") for name in ("span", "samples", "loose", "drop_singletons")])


class Bitext(NamedTuple):
    """Positions are those of a `Side`. The pairs are shuffled, so a sample is the first matches."""

    source: Int32Array
    target: Int32Array
    source_reach: Annotated[Records, _REACH]
    target_reach: Annotated[Records, _REACH]
    link_starts: Int32Array  # per target position: where its links start in `partners`
    partners: Int32Array
    rooms: Bytes  # per source position: how wide a match may be
    phrases: Int32Array  # per source position: bit n says that the next n words are a tight phrase
    cores: Int32Array  # likewise, that they are consistent once phrases at their edges are added
    bounds: (
        IntMatrix  # (pairs, 4), in their given order: source start and end, target start and end
    )
    limits: Annotated[Records, _LIMITS]  # (1,)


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
    phrases, cores = np.zeros((2, len(source_side.words)), np.int32)
    samples = settings.samples or MAX_SAMPLES
    limits = settings.max_span, samples, settings.loose, settings.drop_singletons
    text = Bitext(
        source_side.words,
        target_side.words,
        _reach_of(source_side),
        _reach_of(target_side),
        target_side.starts,
        target_side.partners,
        rooms_of(edges[0], settings.max_span),
        phrases,
        cores,
        bounds,
        np.array([limits], _LIMITS),
    )
    _mark_spans(text, False, phrases)
    _mark_spans(text, True, cores)
    return text


def _reach_of(side: Side) -> Records:
    linked = (side.fertilities > 0) & (side.words != BOUNDARY)
    reach = np.empty(len(linked), _REACH)
    reach["low"] = np.where(linked, side.partners[side.starts[:-1]], _FAR)
    reach["high"] = np.where(linked, side.partners[side.starts[1:] - 1] + 1, 0)
    return reach


@kernel
def _mark_spans(text: Bitext, widening: bool, marks: Int32Array) -> None:
    """Mark the tight phrases or, given those and `widening`, the cores."""
    rooms, source, span = text.rooms, text.source_reach, text.limits[0].span
    for start in range(len(rooms)):
        low, high, back_start, back_end = _FAR, 0, start, 0
        for end in range(start + 1, start + as_int(rooms[start]) + 1):
            linked = source[end - 1]
            if linked.high and (linked.low < low or linked.high > high):
                low, high = min(low, linked.low), max(high, linked.high)
                if high - low > span:
                    break
                back_start, back_end = project(text.target_reach, low, high)
            first, last_end = min(start, back_start), max(end, back_end)
            if last_end - first > span or (first < start and not widening):
                break
            if widening:
                fits = high > 0 and edges_are_phrases(text.phrases, first, start, end, last_end)
            else:
                fits = source[start].high > 0 and back_end == end
            marks[start] |= fits << end - start


@inlined
def project(reach: Records, start: int, end: int) -> tuple[int, int]:
    """Return the span on the other side that a span's links cover."""
    low, high = _FAR, 0
    for position in range(start, end):
        linked = reach[np.uint64(position)]
        low, high = min(low, linked.low), max(high, linked.high)
    return as_int(low), as_int(high)


@inlined
def is_phrase(phrases: Int32Array, start: int, end: int) -> bool:
    return bool(phrases[np.uint64(start)] >> end - start & 1)


@inlined
def edges_are_phrases(
    phrases: Int32Array, start: int, inner_start: int, inner_end: int, end: int
) -> bool:
    before = start == inner_start or is_phrase(phrases, start, inner_start)
    return before and (end == inner_end or is_phrase(phrases, inner_end, end))
