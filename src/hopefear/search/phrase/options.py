"""A sentence's translation options, with all that can be known of them before the search."""

from typing import NamedTuple

import numpy as np

from hopefear.arrays import Counts, Floats, Record, Records
from hopefear.hashing import EMPTY_HASH, add_number, combine, find_slot
from hopefear.kernel import as_int, inlined, kernel
from hopefear.models.language_model import advance
from hopefear.models.layout import AFTER, BEFORE, FIRST_LM, RawWeights
from hopefear.models.model import Tables
from hopefear.models.rule_table import token_at
from hopefear.models.rules import DISCONTINUOUS, MONOTONE, ORIENTATIONS, SWAP
from hopefear.search.forest import LEFT, Forest, dot
from hopefear.search.heap import HEAP, sort_descending
from hopefear.search.rule_choice import (
    COPIED,
    GIVEN,
    HOPEFULNESS,
    STRUCTURAL,
    Limits,
    choose_rules,
    describe_rule,
    next_symbol,
)
from hopefear.search.source import Source
from hopefear.search.workspace import FULL

# Option n is the forest's rule n. Scores here are weighted.
OPTION = np.dtype(
    [
        ("score", "f8"),  # of its rule-local features
        ("hope", "f8"),  # that, plus what the language models may add in a good context
        ("before", "f8", ORIENTATIONS),
        ("after", "f8", ORIENTATIONS),
        ("afterwards", "u8"),  # a hash of `after`, which is part of the search's state
        ("first", "i4"),  # its words
        ("last", "i4"),
    ],
    align=True,
)
# What a language model makes of an option's word without the words before the option.
WORD = np.dtype([("token", "i4"), ("state", "i4"), ("rest", "f8")], align=True)
SPAN = np.dtype(
    [
        ("first", "i4"),  # its part of `ranking`
        ("last", "i4"),
        ("future", "f8"),  # the estimated score of translating it by any options
    ],
    align=True,
)


class Options(NamedTuple):
    options: Records
    ranking: Records  # each span's options, by what they may add to a hypothesis
    words: Records  # (language models, symbols)
    spans: Records  # see `span_at`
    to_end: Floats  # the estimated score of translating the rest of the sentence
    band: Counts  # (1,): the longest span that is listed

    @classmethod
    def empty(cls, capacity: int, language_models: int) -> "Options":
        return cls(
            np.empty(capacity, OPTION),
            np.empty(capacity, HEAP),
            np.empty((language_models, capacity), WORD),
            np.empty(capacity, SPAN),
            np.empty(capacity),
            np.zeros(1, np.int32),
        )


@inlined
def span_at(options: Options, start: int, length: int) -> Record:
    return options.spans[np.uint64(start * options.band[0] + length - 1)]


@inlined
def future_of(options: Options, start: int, end: int, words: int) -> float:
    if start == end:
        return 0.0
    return float(
        options.to_end[start] if end == words else span_at(options, start, end - start).future
    )


@kernel
def collect_options(
    tables: Tables,
    weights: RawWeights,
    limits: Limits,
    source: Source,
    own: Options,
    forest: Forest,
) -> int:
    """Return how many there are. The first is empty, and opens every derivation."""
    words = len(source.positions)
    band = own.band[0] = max(limits.phrase, limits.jump)
    if (words + 1) * band > len(own.spans):
        return FULL
    _add_option(tables, weights, STRUCTURAL, source.given[:0], 0, own, forest)
    count = 1
    for start in range(words):
        key, matching = EMPTY_HASH, True
        for length in range(1, min(band, words - start) + 1):
            position, first, end = source.positions[start + length - 1], 0, 0
            matching = matching and length <= limits.phrase and not position.forced
            if matching:
                key = add_number(key, position.word)
                slot = tables.rules.slots[find_slot(tables.rules.slots, key)]
                matching, first, end = slot.key != 0, slot.first, slot.end
            span = span_at(own, start, length)
            span.first, span.future = count, -np.inf
            count = _add_span(
                tables, weights, limits, source, start, length, first, end, own, forest
            )
            if count == FULL:
                return FULL
            span.last = count
    _estimate_futures(own, words)
    return count


@inlined
def _add_span(
    tables: Tables,
    weights: RawWeights,
    limits: Limits,
    source: Source,
    start: int,
    length: int,
    first: int,
    end: int,
    own: Options,
    forest: Forest,
) -> int:
    span, opening = span_at(own, start, length), source.positions[start]
    count, ranking = as_int(span.first), own.ranking[span.first :]
    given = source.given[opening.first : opening.last]
    chosen = min(end - first, limits.table) if first < end else as_int(length == opening.length)
    longest = max(tables.rules.longest[1], len(given)) + 1
    if next_symbol(forest, count) + chosen * longest > len(forest.symbols):
        return FULL
    if first < end:
        choose_rules(tables, weights, first, end, limits.table, ranking)
    for at in range(chosen):
        if first < end:
            row, targets = ranking[at].which, tables.rules.targets
            words = targets.words[targets.starts[row] : targets.starts[row + 1]]
            estimate = _add_option(tables, weights, row, words, count, own, forest)
        else:
            row = GIVEN if opening.forced else COPIED
            estimate = _add_option(tables, weights, row, given, count, own, forest)
        option = own.options[count]
        best_after = _highest(option.after)
        ranking[at].key, ranking[at].which = (
            option.hope + _highest(option.before) + best_after,
            count,
        )
        span.future = max(span.future, estimate + _highest(option.before) + best_after)
        count += 1
    sort_descending(ranking, chosen)
    return count


@inlined
def _highest(scores: Floats) -> float:
    return float(max(scores[MONOTONE], scores[SWAP], scores[DISCONTINUOUS]))


@kernel
def _add_option(
    tables: Tables,
    weights: RawWeights,
    row: int,
    words: Counts,
    at: int,
    own: Options,
    forest: Forest,
) -> float:
    """Return its score without context."""
    rule, option = forest.rules[at], own.options[at]
    rule.first, rule.row = next_symbol(forest, at), row
    option.first = rule.first + 1
    rule.last = option.last = option.first + len(words)
    forest.symbols[rule.first] = LEFT
    for place in range(len(words)):
        forest.symbols[option.first + place] = words[place]
    describe_rule(tables, row, words, forest.local[at])
    estimate = option.score = option.hope = dot(forest.local[at], weights.local)
    afterwards = EMPTY_HASH
    for orientation in range(ORIENTATIONS):
        before, after = (
            reordering_score(tables, row, BEFORE + orientation),
            reordering_score(tables, row, AFTER + orientation),
        )
        option.before[orientation] = before * weights.stateful[BEFORE + orientation]
        option.after[orientation] = after * weights.stateful[AFTER + orientation]
        afterwards = combine(afterwards, np.float64(after).view(np.uint64))
    option.afterwards = afterwards
    for model in range(len(tables.lms.models)):
        weight = weights.stateful[FIRST_LM + model]
        alone, highest = _score_alone(tables, model, row, words, own.words[model, option.first :])
        estimate += weight * alone
        option.hope += weight * alone + abs(weight) * HOPEFULNESS * (highest - alone)
    return float(estimate)


@inlined
def reordering_score(tables: Tables, row: int, column: int) -> float:
    scores = tables.rules.reordering
    return float(scores[row, column - BEFORE]) if row >= 0 and scores.shape[1] else 0.0


@inlined
def _score_alone(
    tables: Tables, model: int, row: int, words: Counts, scored: Records
) -> tuple[float, float]:
    """Return the words' score without context, and the most that any context can make of it."""
    lms, state, total, highest = tables.lms, 0, 0.0, 0.0
    for place in range(len(words)):
        token = token_at(tables.rules, lms, model, row, place, words[place])
        score, entry = advance(lms, state, token)
        # Once the model has forgotten the first word, earlier ones cannot matter either.
        in_reach = lms.depths[state] == place
        highest += max(score, lms.ceilings[entry]) if in_reach else score
        state, total = lms.entries[entry].state, total + score
        scored[place].token, scored[place].state, scored[place].rest = token, state, total
    for place in range(len(words)):
        scored[place].rest = total - scored[place].rest
    return total, highest


@inlined
def _estimate_futures(own: Options, words: int) -> None:
    own.to_end[words] = 0
    for start in range(words - 1, -1, -1):
        longest, best = min(own.band[0], words - start), -np.inf
        # From the longest down, so that the shorter spans still hold single options.
        for length in range(longest, 0, -1):
            span = span_at(own, start, length)
            best = max(best, span.future + own.to_end[start + length])
            for head in range(1, length):
                rest = span_at(own, start + head, length - head).future
                span.future = max(span.future, span_at(own, start, head).future + rest)
        own.to_end[start] = best
