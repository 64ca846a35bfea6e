"""An index from each source pattern to those of its sampled matches that yield rules.

A suffix array has to intersect long lists to find a pattern with gaps, and most of the matches
then yield nothing. Here that work is done once for the whole corpus, one two-word prefix at a
time, so that the tables in use stay in the cache. Matches that yield the same rules share an
entry, which makes frequent patterns cheap, and no rule is spelt out until a sentence needs it.
"""

from functools import partial
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.alignment.links import Links
from hopefear.models.grammar.bitext import Bitext, is_phrase, lay_out_bitext
from hopefear.models.grammar.lexicon import count_links
from hopefear.models.grammar.occurrences import RULE, VARIANTS, is_candidate, rules_at
from hopefear.models.grammar.patterns import Shapes, check_of, hash_matches, list_prefixes
from hopefear.models.grammar.settings import MAX_SAMPLES, GrammarSettings
from hopefear.models.phrases.sides import positions_by_word
from hopefear.models.word_pairs import WORD_PAIR
from hopefear.runtime.arrays import (
    Flags,
    Hashes,
    Int32Array,
    Ints,
    Record,
    Records,
    owners_of,
    split_rows,
    starts_of,
)
from hopefear.runtime.hashing import combine, find_slot
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus

# One match stands for `weight` sampled ones. `matches` counts all the pattern's, up to MAX_SAMPLES.
# If some were not sampled, an entry without weight marks the last that was.
_ENTRY = np.dtype(
    [("position", "i4"), *((x, "u2") for x in ("shape", "check", "weight", "matches"))]
)
_PATTERN = np.dtype(
    [("key", "u8"), *((x, "i4") for x in ("matches", "weight", "position", "shape"))]
)
_OUTCOME = np.dtype(
    [("key", "u8"), *((x, "i4") for x in ("pattern", "weight", "position", "shape"))]
)
_SHARD_POSITIONS = 1 << 14
_FILTER_MASK = (1 << 18) - 1
# A prefix is sorted as one number: its pair of words, its position and its distance.
_DISTANCE_BITS, _PLACE_BITS = 5, 35


class CorpusIndex(NamedTuple):
    text: Bitext
    shapes: Shapes
    lexicon: Annotated[Records, WORD_PAIR]
    vocabulary: Ints  # (1,): the number of source words
    pairs: Ints  # of the `Prefixes` that have entries, sorted
    starts: Ints  # the first entry of each
    entries: Annotated[Records, _ENTRY]  # by pair, then by `check`


class _HashTables(NamedTuple):
    patterns: Annotated[Records, _PATTERN]
    outcomes: Annotated[Records, _OUTCOME]
    bloom: Flags  # by some bits of a key: whether `patterns` may hold it
    keys: Hashes  # by shape
    found: Annotated[Records, RULE]


def index_corpus(
    source: Corpus, target: Corpus, links: Links, settings: GrammarSettings, workers: Workers
) -> CorpusIndex:
    text = lay_out_bitext(source.sentences, target.sentences, links, settings)
    shapes = Shapes.of(settings)
    vocabulary = len(source.vocabulary)
    lexicon = count_links(text, 0, len(text.source), 0, len(text.target))
    starts, by_word = positions_by_word(text.source, vocabulary)
    most_words = max((1 << 63 - _PLACE_BITS) // (vocabulary + 1), 1)
    cuts = {words.start for words in split_rows(starts.astype(np.int64), _SHARD_POSITIONS)}
    edges = np.unique(starts[[*cuts, *range(0, vocabulary, most_words), vocabulary]])
    shards = [by_word[first:end] for first, end in pairwise(edges)]
    task = partial(_index_shard, text, shapes, vocabulary)
    pairs = [np.empty(0, np.int64)]
    sizes = [np.empty(0, np.int64)]
    entries = np.empty(0, _ENTRY)
    parts = workers.stream(task, shards, "indexing rules", anywhere=True)
    for shard_pairs, shard_sizes, shard_entries in parts:
        pairs.append(shard_pairs)
        sizes.append(shard_sizes)
        # Growing in place remaps pages, where joining the parts would hold everything twice.
        entries.resize(len(entries) + len(shard_entries), refcheck=False)
        entries[len(entries) - len(shard_entries) :] = shard_entries
    table = np.concatenate(pairs), starts_of(np.concatenate(sizes)), entries
    return CorpusIndex(text, shapes, lexicon, np.array([vocabulary]), *table)


def _index_shard(
    text: Bitext, shapes: Shapes, vocabulary: int, shard: Int32Array
) -> tuple[Ints, Ints, Records]:
    """Index the patterns that begin at these positions, which are all those of some words."""
    places, least = _sorted_prefixes(text, shard.astype(np.int64), vocabulary)
    pairs = places >> _PLACE_BITS
    starts = np.append(np.flatnonzero(np.diff(pairs, prepend=-1)), len(pairs))
    candidates = np.zeros(len(starts) - 1, np.int64)
    _count_candidates(text, shapes, places, starts, candidates)
    slots = 2 * candidates.max() + 1
    keys, found = np.empty(len(shapes.records), np.uint64), np.empty(VARIANTS, RULE)
    bloom = np.zeros(_FILTER_MASK + 1, np.bool_)
    tables = _HashTables(np.empty(slots, _PATTERN), np.empty(slots, _OUTCOME), bloom, keys, found)
    entries = np.empty(2 * candidates.sum(), _ENTRY)
    sizes = np.zeros_like(candidates)
    _index_pairs(text, shapes, places, starts, candidates, tables, entries, sizes)
    entries = entries[: sizes.sum()]
    order = (owners_of(starts_of(sizes)) << 16 | entries["check"]).argsort(kind="stable")
    return pairs[starts[:-1][sizes > 0]] + least, sizes[sizes > 0], entries.take(order)


def _sorted_prefixes(text: Bitext, positions: Ints, vocabulary: int) -> tuple[Ints, int]:
    """Also return the offset subtracted from the pairs' numbers to fit them in their bits."""
    least = int(text.source[positions[0]]) * (vocabulary + 1)
    parts = []
    for first in range(0, len(positions), _SHARD_POSITIONS):
        part = positions[first : first + _SHARD_POSITIONS]
        pairs, at, distances = list_prefixes(text.source, part, text.rooms[part], vocabulary)
        parts.append(pairs - least << _PLACE_BITS | at << _DISTANCE_BITS | distances)
    places = np.concatenate(parts)
    places.sort()
    return places, least


@inlined
def _unpack(place: int) -> tuple[int, int]:
    return (place & (1 << _PLACE_BITS) - 1) >> _DISTANCE_BITS, place & (1 << _DISTANCE_BITS) - 1


@inlined
def _may_yield(text: Bitext, position: int, distance: int) -> bool:
    has_core = text.cores[np.uint64(position)] >> distance > 1
    end = position + distance
    return bool(has_core and (distance < 2 or is_phrase(text.phrases, position + 1, end)))


@inlined
def _room(text: Bitext, position: int) -> int:
    return as_int(text.rooms[np.uint64(position)])


@kernel
def _count_candidates(
    text: Bitext, shapes: Shapes, places: Ints, starts: Ints, candidates: Ints
) -> None:
    """Count each pair's matches that may yield rules."""
    for pair in range(len(candidates)):
        for at in range(starts[pair], starts[pair + 1]):
            position, distance = _unpack(places[at])
            if _may_yield(text, position, distance):
                room = _room(text, position)
                for shape in range(shapes.starts[distance], shapes.starts[distance + 1]):
                    if shapes.records[shape].width > room:
                        break
                    candidates[pair] += is_candidate(text, shapes, position, shape)


@kernel
def _index_pairs(
    text: Bitext,
    shapes: Shapes,
    places: Ints,
    starts: Ints,
    candidates: Ints,
    tables: _HashTables,
    entries: Annotated[Records, _ENTRY],
    sizes: Ints,
) -> None:
    count = 0
    for pair in range(len(candidates)):
        if candidates[pair]:
            slots = 2 * candidates[pair] + 1
            of_pair = places[starts[pair] : starts[pair + 1]]
            patterns, outcomes = tables.patterns[:slots], tables.outcomes[:slots]
            for slot in range(slots):
                patterns[slot].key = outcomes[slot].key = 0
            sized = _HashTables(patterns, outcomes, tables.bloom, tables.keys, tables.found)
            _enter_patterns(text, shapes, of_pair, sized)
            _sample_matches(text, shapes, of_pair, sized)
            sizes[pair] = _write_entries(text, sized, entries[count:])
            count += sizes[pair]
            for pattern in patterns:
                tables.bloom[_filter_slot(pattern.key)] = False


@inlined
def _filter_slot(key: np.uint64) -> np.uint64:
    return key >> np.uint64(32) & np.uint64(_FILTER_MASK)


@inlined
def _enter_patterns(text: Bitext, shapes: Shapes, places: Ints, tables: _HashTables) -> None:
    """Only patterns that may have a rule are worth counting."""
    for place in places:
        position, distance = _unpack(place)
        if _may_yield(text, position, distance):
            room = _room(text, position)
            end = hash_matches(shapes, text.source, position, distance, room, tables.keys)
            for shape in range(shapes.starts[distance], end):
                if is_candidate(text, shapes, position, shape):
                    pattern = tables.patterns[find_slot(tables.patterns, tables.keys[shape])]
                    pattern.key, pattern.matches, pattern.weight = tables.keys[shape], 0, 0
                    tables.bloom[_filter_slot(pattern.key)] = True


@inlined
def _sample_matches(text: Bitext, shapes: Shapes, places: Ints, tables: _HashTables) -> None:
    for place in places:
        position, distance = _unpack(place)
        room = _room(text, position)
        end = hash_matches(shapes, text.source, position, distance, room, tables.keys)
        for shape in range(shapes.starts[distance], end):
            key = tables.keys[np.uint64(shape)]
            if not tables.bloom[_filter_slot(key)]:
                continue
            slot = find_slot(tables.patterns, key)
            pattern = tables.patterns[np.uint64(slot)]
            if not pattern.key:
                continue
            pattern.matches += 1
            if pattern.matches <= text.limits[0].samples:
                pattern.position, pattern.shape = position, shape
                if is_candidate(text, shapes, position, shape):
                    outcome = rules_at(text, shapes, position, shape, tables.found)
                    _add_outcome(outcome, slot, tables)


@inlined
def _add_outcome(rules: int, slot: int, tables: _HashTables) -> None:
    if not rules:
        return
    pattern = tables.patterns[slot]
    key = pattern.key
    for rule in range(rules):
        key = combine(key, tables.found[rule].links_key)
    outcome = tables.outcomes[find_slot(tables.outcomes, key)]
    if not outcome.key:
        outcome.key, outcome.pattern, outcome.weight = key, slot, 0
        outcome.position, outcome.shape = pattern.position, pattern.shape
    outcome.weight += 1
    pattern.weight += 1


@inlined
def _write_entries(text: Bitext, tables: _HashTables, entries: Records) -> int:
    limits, count = text.limits[0], 0
    for outcome in tables.outcomes:
        if outcome.key:
            pattern = tables.patterns[outcome.pattern]
            if not limits.drop_singletons or pattern.weight > 1 or not outcome.shape:
                entry = entries[count]
                _write_entry(pattern, outcome.position, outcome.shape, outcome.weight, entry)
                count += 1
                if pattern.position >= 0 and pattern.matches > limits.samples:
                    _write_entry(pattern, pattern.position, pattern.shape, 0, entries[count])
                    pattern.position, count = -1, count + 1
    return count


@inlined
def _write_entry(pattern: Record, position: int, shape: int, weight: int, entry: Record) -> None:
    entry.position, entry.shape, entry.weight = position, shape, weight
    entry.check, entry.matches = check_of(pattern.key), min(pattern.matches, MAX_SAMPLES)
