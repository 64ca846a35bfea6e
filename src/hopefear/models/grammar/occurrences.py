"""The rules that one match of a pattern yields (Lopez 2008).

There are at most four: the pattern alone, and with a nonterminal before it, after it or both. A
nonterminal at an edge covers the fewest words that keep the rule consistent with the links.
"""

import numpy as np

from hopefear.models.grammar.bitext import Bitext, edges_are_phrases, is_phrase, project
from hopefear.models.grammar.patterns import Shapes
from hopefear.models.rules import LINK_BASE
from hopefear.runtime.arrays import Record, Records
from hopefear.runtime.hashing import EMPTY_HASH, add_number, next_random
from hopefear.runtime.kernel import as_int, inlined, shared

BEFORE, AFTER = 1, 2  # the bits of `edges`
VARIANTS = 4
_MATCH = ("position", "shape", "edges")
_TARGET_SPANS = ("low", "high", "first_low", "first_high", "second_low", "second_high")
_SIZES = ("source_length", "target_length", "link_count")
_COUNTS = ("seen", "source_seen", "sampled")
# A rule as a place in the corpus. Within a pattern `key` tells rules apart, and `links_key` their
# inner alignments too.
RULE = np.dtype(
    [("key", "u8"), ("links_key", "u8")]
    + [(name, "i4") for name in (*_MATCH, *_TARGET_SPANS, *_SIZES, *_COUNTS)],
    align=True,
)


@inlined
def is_candidate(text: Bitext, shapes: Shapes, position: int, shape: int) -> bool:
    """A quick test that every match with a rule passes, and few others."""
    record = shapes.records[np.uint64(shape)]
    first = is_phrase(text.phrases, position + record.first_start, position + record.first_end)
    second = is_phrase(text.phrases, position + record.second_start, position + record.second_end)
    widths = text.cores if record.spare or text.limits[0].loose else text.phrases
    whole = is_phrase(widths, position, position + record.width)
    return bool((first + second == record.gaps) & whole)


@shared
def rules_at(text: Bitext, shapes: Shapes, position: int, shape: int, found: Records) -> int:
    """Fill `found` with the rules of a match that is a candidate, and return their number."""
    limits, record, reach = text.limits[0], shapes.records[shape], text.source_reach
    if not _has_linked_terminal(reach, shapes, position, shape):
        return 0
    end = position + record.width
    # Words whose translations lie among the pattern's own can only be nonterminals at its edges.
    inner_start, inner_end = _closure(text, position, end, BEFORE | AFTER)
    forced = BEFORE * (inner_start < position) | AFTER * (inner_end > end)
    count = 0
    for edges in range(VARIANTS):
        before, after, added = edges & BEFORE, edges >> 1, edges & ~forced
        if edges & forced != forced or before + after > record.spare:
            continue
        start, stop = inner_start - (added & BEFORE), inner_end + (added >> 1)
        if not reach[start].high and (before or not limits.loose):
            continue
        if not reach[stop - 1].high and (after or not limits.loose):
            continue
        if added:
            start, stop = _closure(text, start, stop, added)
            if start < 0 or not edges_are_phrases(text.phrases, start, position, end, stop):
                continue
        rule = found[count]
        rule.position, rule.shape, rule.edges = position, shape, edges
        rule.source_length = record.symbols + before + after
        rule.low, rule.high = project(reach, start, stop)
        rule.first_low = rule.second_low = 0
        _add_gap(reach, start, position, rule)
        _add_gap(reach, position + record.first_start, position + record.first_end, rule)
        _add_gap(reach, position + record.second_start, position + record.second_end, rule)
        _add_gap(reach, end, stop, rule)
        _hash_target(text, shapes, rule)
        count += 1
    return count


@inlined
def _has_linked_terminal(reach: Records, shapes: Shapes, position: int, shape: int) -> bool:
    while shape >= 0 and not reach[position + shapes.records[shape].width - 1].high:
        shape = shapes.records[shape].parent
    return shape >= 0


@inlined
def _closure(text: Bitext, start: int, end: int, free: int) -> tuple[int, int]:
    """Widen a span at its `free` edges until it is consistent. Failing that, return -1, -1."""
    span = text.limits[0].span
    while end - start <= span:
        if is_phrase(text.phrases, start, end):
            return start, end
        low, high = project(text.source_reach, start, end)
        if high - low > span:
            break
        back_start, back_end = project(text.target_reach, low, high)
        moved = BEFORE * (back_start < start) | AFTER * (back_end > end)
        if not moved:
            return start, end
        if moved & ~free:
            break
        start, end = min(start, back_start), max(end, back_end)
    return -1, -1


@inlined
def _add_gap(reach: Records, start: int, end: int, rule: Record) -> None:
    if start < end and rule.first_low:
        rule.second_low, rule.second_high = project(reach, start, end)
    elif start < end:
        rule.first_low, rule.first_high = project(reach, start, end)


@inlined
def target_symbol(text: Bitext, rule: Record, at: int) -> tuple[int, int]:
    """Return the symbol that starts at a target position, and the position after it."""
    if at == rule.first_low:
        return -1, as_int(rule.first_high)
    if at == rule.second_low:
        return -2, as_int(rule.second_high)
    return as_int(text.target[np.uint64(at)]), at + 1


@inlined
def inner_link(text: Bitext, shapes: Shapes, rule: Record, link: int, place: int) -> int:
    """Renumber a link of the corpus, whose target word has that place in the rule."""
    symbol = shapes.symbols[rule.shape, text.partners[link] - rule.position]
    return as_int((symbol + (rule.edges & BEFORE)) * LINK_BASE + place)


@inlined
def _hash_target(text: Bitext, shapes: Shapes, rule: Record) -> None:
    key = next_random(np.uint64(rule.edges))[1]
    links_key = EMPTY_HASH
    at, length, links = as_int(rule.low), 0, 0
    while at < rule.high:
        symbol, following = target_symbol(text, rule, at)
        key = add_number(key, symbol)
        if symbol >= 0:
            for link in range(text.link_starts[at], text.link_starts[following]):
                links_key = add_number(links_key, inner_link(text, shapes, rule, link, length))
                links += 1
        at, length = following, length + 1
    rule.key, rule.links_key = key, key + links_key
    rule.target_length, rule.link_count = length, links
