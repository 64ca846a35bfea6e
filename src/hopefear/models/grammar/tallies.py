"""Finding the patterns of sentences in the index, and counting their rules."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.grammar.index import CorpusIndex
from hopefear.models.grammar.occurrences import RULE, VARIANTS, is_candidate, rules_at
from hopefear.models.grammar.patterns import (
    Prefixes,
    check_of,
    hash_match,
    hash_matches,
    list_prefixes,
    rooms_of,
)
from hopefear.runtime.arrays import Bytes, Hashes, Int32Array, Ints, Record, Records, starts_of
from hopefear.runtime.hashing import find_slot, number_distinct
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.text.vocabulary import Sentences

# A match in the input, and the entries that agree with its pattern's check.
_MATCH = np.dtype(
    [("key", "u8"), ("first", "i8"), ("end", "i8"), ("position", "i4"), ("shape", "i4")]
)
# For a rule or one of its alignments. `best` is how often the rule had its most frequent one.
_TALLY = np.dtype([("key", "u8"), ("seen", "i4"), ("rule", "i4"), ("best", "i4")], align=True)
_TALLIES_PER_ENTRY = 2 * VARIANTS
_PATTERNS_FETCHED = 32


class _Buffers(NamedTuple):
    tallies: Annotated[Records, _TALLY]
    found: Annotated[Records, RULE]
    totals: Ints  # per variant: how often its source side was extracted
    thresholds: Ints  # the count at which the limit on translations cuts
    places: Ints  # and how many rules with just that count may stay


def count_rules(
    index: CorpusIndex, sentences: Sentences, limit: int, left_out_start: int
) -> Records:
    """Return RULE records. To leave out the only sentence, say where it starts in the corpus."""
    matches = _find_matches(index, sentences)
    patterns, firsts = number_distinct(np.ascontiguousarray(matches["key"]))
    if left_out_start:
        matches["position"] += left_out_start
        matches = matches.take(patterns.argsort(kind="stable"))
        starts = starts_of(np.bincount(patterns))
    else:
        matches = matches.take(firsts)
        starts = np.arange(len(firsts) + 1)
    sizes = (matches["end"] - matches["first"])[starts[:-1]]
    tallies = np.empty(_TALLIES_PER_ENTRY * sizes.max(initial=0) + 1, _TALLY)
    buffers = _Buffers(tallies, np.empty(VARIANTS, RULE), *np.empty((3, VARIANTS), np.int64))
    rules = np.empty(VARIANTS * sizes.sum(), RULE)
    count = _count(index, matches, starts, left_out_start > 0, limit, buffers, rules)
    return rules[:count]


def _find_matches(index: CorpusIndex, sentences: Sentences) -> Records:
    words = np.array(sentences.words, np.int32)
    vocabulary = int(index.vocabulary[0])
    words[words >= vocabulary] = -1
    rooms = rooms_of(sentences.starts, index.text.limits["span"][0])
    pairs, positions, distances = list_prefixes(words, np.arange(len(words)), rooms, vocabulary)
    if not len(index.pairs):
        return np.empty(0, _MATCH)
    places = index.pairs.searchsorted(pairs).clip(max=len(index.pairs) - 1)
    known = (index.pairs[places] == pairs) & (words[positions + distances] >= 0)
    prefixes = Prefixes(places[known], positions[known], distances[known])
    matches = np.empty(np.diff(index.shapes.starts)[prefixes.distances].sum(), _MATCH)
    keys = np.empty(len(index.shapes.records), np.uint64)
    return matches[: _look_up(index, words, rooms, prefixes, keys, matches)]


@kernel
def _look_up(
    index: CorpusIndex,
    words: Int32Array,
    rooms: Bytes,
    prefixes: Prefixes,
    keys: Hashes,
    found: Annotated[Records, _MATCH],
) -> int:
    count = 0
    for at, pair in enumerate(prefixes.pairs):
        position, distance = prefixes.positions[at], prefixes.distances[at]
        end = hash_matches(index.shapes, words, position, distance, as_int(rooms[position]), keys)
        low, high = index.starts[pair], index.starts[pair + 1]
        for shape in range(index.shapes.starts[distance], end):
            check = check_of(keys[shape])
            first = _first_at_least(index.entries, low, high, check)
            if first < high and index.entries[first].check == check:
                match = found[count]
                match.key, match.position, match.shape = keys[shape], position, shape
                match.first = first
                match.end = _first_at_least(index.entries, first, high, check + 1)
                count += 1
    return count


@inlined
def _first_at_least(entries: Records, low: int, high: int, check: int) -> int:
    while low < high:
        middle = low + high >> 1
        if entries[np.uint64(middle)].check < check:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _count(
    index: CorpusIndex,
    matches: Annotated[Records, _MATCH],
    starts: Ints,
    leaving_out: bool,
    limit: int,
    buffers: _Buffers,
    rules: Annotated[Records, RULE],
) -> int:
    text, shapes, count = index.text, index.shapes, 0
    drop_singletons = text.limits[0].drop_singletons > 0
    for pattern in range(len(starts) - 1):
        if pattern % _PATTERNS_FETCHED == 0:
            # The result is stored only so that the compiler keeps the loads.
            buffers.totals[0] = _fetch(index, matches, starts[pattern:-1][:_PATTERNS_FETCHED])
        match = matches[starts[pattern]]
        left_out = matches[starts[pattern] : starts[pattern + leaving_out]]
        entries = index.entries[match.first : match.end]
        tallies = buffers.tallies[: _TALLIES_PER_ENTRY * len(entries) + 1]
        for tally in tallies:
            tally.key = 0
        total, last_sampled = _sample_size(index, entries, match.key)
        if not total:
            continue
        # Subtract left-out matches first: counts then only grow, so the best alignment is tracked.
        for each in left_out:
            position, shape = as_int(each.position), as_int(each.shape)
            if _rank(each) <= last_sampled and is_candidate(text, shapes, position, shape):
                for rule in buffers.found[: rules_at(text, shapes, position, shape, buffers.found)]:
                    _tally_of(tallies, rule.key).seen -= 1
                    _tally_of(tallies, rule.links_key).seen -= 1
        end = count
        for entry in entries:
            position, shape = as_int(entry.position), as_int(entry.shape)
            if entry.weight and hash_match(shapes, text.source, position, shape) == match.key:
                for rule in buffers.found[: rules_at(text, shapes, position, shape, buffers.found)]:
                    end = _add(rule, as_int(entry.weight), tallies, rules, end)
        sampled = min(total - len(left_out), text.limits[0].samples)
        count += _select(rules[count:end], sampled, limit, drop_singletons, buffers)
    return count


@inlined
def _fetch(index: CorpusIndex, matches: Records, rows: Ints) -> int:
    """Read what extraction is about to need. In short loops the cache misses overlap."""
    text, total = index.text, 0
    for row in rows:
        for entry in index.entries[matches[row].first : matches[row].end]:
            at = np.uint64(entry.position)
            total += text.source[at] + text.phrases[at] + text.source_reach[at].high
    for row in rows:
        for entry in index.entries[matches[row].first : matches[row].end]:
            at = np.uint64(text.source_reach[np.uint64(entry.position)].high)
            total += text.target[at] + text.target_reach[at].high
            total += text.partners[np.uint64(text.link_starts[at])]
    return total


@inlined
def _rank(match: Record) -> int:
    """The order in which matches are sampled."""
    return as_int(match.position) << 16 | as_int(match.shape)


@inlined
def _sample_size(index: CorpusIndex, entries: Records, key: np.uint64) -> tuple[int, int]:
    """Return the pattern's number of matches, and the rank of the last sampled one."""
    total, last_sampled = 0, 1 << 62
    for entry in entries:
        if total and entry.weight:
            continue
        if hash_match(index.shapes, index.text.source, entry.position, as_int(entry.shape)) == key:
            total = as_int(entry.matches)
            last_sampled = last_sampled if entry.weight else _rank(entry)
    return total, last_sampled


@inlined
def _tally_of(tallies: Records, key: np.uint64) -> Record:
    tally = tallies[np.uint64(find_slot(tallies, key))]
    if not tally.key:
        tally.key, tally.seen, tally.best = key, 0, 0
    return tally


@inlined
def _add(rule: Record, weight: int, tallies: Records, rules: Records, end: int) -> int:
    whole, aligned = _tally_of(tallies, rule.key), _tally_of(tallies, rule.links_key)
    whole.seen += weight
    aligned.seen += weight
    if aligned.seen > whole.best:
        if not whole.best:
            whole.rule, end = end, end + 1
        whole.best = aligned.seen
        rules[whole.rule] = rule
    if whole.best:
        rules[whole.rule].seen = whole.seen
    return end


@inlined
def _select(
    rules: Records, sampled: int, limit: int, drop_singletons: bool, buffers: _Buffers
) -> int:
    """Complete a pattern's rules, move those that stay to the front, and count them."""
    for edges in range(VARIANTS):
        buffers.totals[edges], buffers.thresholds[edges] = 0, 0
        if len(rules) > limit:
            buffers.thresholds[edges], buffers.places[edges] = _threshold(rules, edges, limit)
    for rule in rules:
        buffers.totals[rule.edges] += rule.seen
    count = 0
    for rule in rules:
        edges = rule.edges
        if drop_singletons and rule.seen == 1 and rule.source_length + rule.target_length > 2:
            continue
        buffers.places[edges] -= rule.seen == buffers.thresholds[edges]
        if rule.seen >= buffers.thresholds[edges] + (buffers.places[edges] < 0):
            rule.source_seen, rule.sampled = buffers.totals[edges], sampled
            rules[count] = rule
            count += 1
    return count


@inlined
def _threshold(rules: Records, edges: int, limit: int) -> tuple[int, int]:
    """Return the least count that at most `limit` rules exceed, and how many more may stay."""
    low, high = 0, 1
    # Most counts are small, so the bound doubles before the range halves.
    while _count_above(rules, edges, high) > limit:
        low, high = high + 1, 2 * high
    while low < high:
        middle = low + high >> 1
        if _count_above(rules, edges, middle) > limit:
            low = middle + 1
        else:
            high = middle
    return low, limit - _count_above(rules, edges, low)


@inlined
def _count_above(rules: Records, edges: int, threshold: int) -> int:
    count = 0
    for rule in rules:
        count += (rule.edges == edges) & (rule.seen > threshold)
    return count
