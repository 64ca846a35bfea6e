"""A sentence's translation options, with the scores that can be computed before the search."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.layout import AFTER, BEFORE, FIRST_LM
from hopefear.models.lm.automaton import advance
from hopefear.models.rule_table import token_at
from hopefear.models.rules import DISCONTINUOUS, MONOTONE, ORIENTATIONS, SWAP
from hopefear.models.sparse_templates import (
    FAMILIES,
    PREVIOUS,
)
from hopefear.runtime.arrays import Flags, FloatMatrix, Floats, Hashes, Int32Array, Record, Records
from hopefear.runtime.hashing import EMPTY_HASH, add_number, combine, find_slot
from hopefear.runtime.kernel import as_int, frequent, inlined, prefetch
from hopefear.search.forest import COPIED, GIVEN, START, Forest
from hopefear.search.heap import HEAP, sort_descending
from hopefear.search.job import FULL, SearchJob
from hopefear.search.lost_words import Ledger, enter_rule, open_ledger
from hopefear.search.rule_choice import (
    add_rule,
    choose_rules,
    headroom_in,
    headroom_of,
    next_symbol,
)
from hopefear.search.sparse_features import (
    Application,
    Atoms,
)

# Option n is the forest's rule n. Scores here are weighted.
_OPTION = np.dtype(
    [
        ("score", "f8"),  # of the features that need no state
        ("estimate", "f8"),  # that, plus the language models' score without context
        ("upper_bound", "f8"),  # or plus their score in a good context
        ("before", "f8", ORIENTATIONS),  # reordering scores, toward the previous phrase
        ("after", "f8", ORIENTATIONS),  # and toward the next
        ("after_hash", "u8"),  # `after` is part of a hypothesis's state
        ("first", "i4"),  # its words
        ("last", "i4"),
    ],
    align=True,
)
# An option's raw sparse scores. They are kept apart, since the search reads the rest so often.
_SPARSE = np.dtype(
    [
        ("sums", "f8", len(FAMILIES)),
        ("entering", "f8", ORIENTATIONS),
        ("leaving", "f8", ORIENTATIONS),
    ]
)
# An option's word without left context: the LM state after it, and the score of the later words.
_WORD = np.dtype([("token", "i4"), ("state", "i4"), ("rest", "f8")], align=True)
_SPAN = np.dtype(
    [
        ("first", "i4"),  # its part of `ranking`
        ("last", "i4"),
        ("future", "f8"),  # the estimated score of translating it by any options
    ],
    align=True,
)


class TranslationOptions(NamedTuple):
    records: Annotated[Records, _OPTION]  # one per option
    ranking: Annotated[Records, HEAP]  # each span's options, by their upper bounds
    words: Annotated[Records, _WORD, 2]  # (language models, symbols)
    lm_bounds: FloatMatrix  # (options, language models): their parts of the upper bound
    spans: Annotated[Records, _SPAN]  # see `span_at`
    future_to_end: Floats  # the estimated score of translating the rest of the sentence
    max_span: Int32Array  # (1,): the longest span that is listed
    pruned: Flags  # (1,): whether the beam left any out
    sparse: Annotated[Records, _SPARSE]  # one per option
    atom_hashes: Annotated[Hashes, 2]  # (options, atoms), for rule bigrams
    atoms: Atoms
    ledger: Ledger

    @classmethod
    def empty(cls, capacity: int, language_models: int) -> "TranslationOptions":
        return cls(
            np.empty(capacity, _OPTION),
            np.empty(capacity, HEAP),
            np.empty((language_models, capacity), _WORD),
            np.empty((capacity, language_models)),
            np.empty(capacity, _SPAN),
            np.empty(capacity),
            np.zeros(1, np.int32),
            np.zeros(1, np.bool_),
            np.empty(capacity, _SPARSE),
            np.empty((capacity, PREVIOUS), np.uint64),
            Atoms.empty(),
            Ledger.empty(capacity),
        )


@inlined
def span_at(options: TranslationOptions, start: int, length: int) -> Record:
    return options.spans[np.uint64(start * options.max_span[0] + length - 1)]


@inlined
def future_of(options: TranslationOptions, start: int, end: int, words: int) -> float:
    if start == end:
        return 0.0
    if end == words:
        return float(options.future_to_end[start])
    return float(span_at(options, start, end - start).future)


@frequent
def collect_options(job: SearchJob, options: TranslationOptions, forest: Forest) -> int:
    """Return how many there are. The first is empty, and starts every derivation."""
    positions, slots = job.source.positions, job.rules.slots
    max_span = options.max_span[0] = max(job.limits.span, job.limits.jump)
    if (len(positions) + 1) * max_span > len(options.spans) or not open_ledger(job, options.ledger):
        return FULL
    add_rule(job, forest, 0, START, 1, job.source.given[:0], 0)
    for orientation in range(ORIENTATIONS):
        options.records[0].after[orientation] = options.sparse[0].leaving[orientation] = 0
    count, options.pruned[0] = 1, False
    for start in range(len(positions)):
        key, matching = EMPTY_HASH, True
        for end in range(start + 1, min(start + max_span, len(positions)) + 1):
            first = last = 0
            matching = matching and end - start <= job.limits.span and not positions[end - 1].fixed
            if matching:
                key = add_number(key, positions[end - 1].word)
                slot = slots[find_slot(slots, key)]
                matching, first, last = slot.key != 0, slot.first, slot.end
            if first < last and positions[start].kept:  # an omission is its word's last rule
                last -= job.rules.targets.starts[last - 1] == job.rules.targets.starts[last]
            count = _add_span(job, start, end, first, last, count, options, forest)
            if count == FULL:
                return FULL
    rank_options(options, len(positions))
    return count


@inlined
def _add_span(
    job: SearchJob,
    start: int,
    end: int,
    first: int,
    last: int,
    count: int,
    options: TranslationOptions,
    forest: Forest,
) -> int:
    """The span's rules are rows `first` to `last`. With none, it may have a given translation."""
    span = span_at(options, start, end - start)
    position = job.source.positions[start]
    ranking = options.ranking[count:]
    has_given = as_int(end - start == position.length)
    chosen = min(last - first, job.limits.table) if first < last else has_given
    longest = max(job.rules.longest[1], position.last - position.first) + 1
    if next_symbol(forest, count) + chosen * longest > len(forest.symbols):
        return FULL
    if first < last:
        best = choose_rules(job, first, last, ranking, False)
        chosen = _within_beam(job, ranking[:best])
        options.pruned[0] |= chosen < best
        for rule in ranking[:chosen]:
            prefetch(job.rules.reordering, rule.index * job.rules.reordering.shape[1])
            prefetch(job.rules.targets.words, job.rules.targets.starts[np.uint64(rule.index)])
    elif chosen:
        ranking[0].index = GIVEN if position.fixed else COPIED
    span.first, span.last = count, count + chosen
    for at in range(chosen):
        applied = Application(ranking[at].index, start, end, 0, 0, 0, 0)
        _add_option(job, applied, count + at, options, forest)
    return count + chosen


@inlined
def _within_beam(job: SearchJob, rules: Records) -> int:
    """Keep the rules that a good context could bring near the best. Return how many."""
    best, count = -np.inf, 0
    for rule in rules:
        best = max(best, rule.key)
    for rule in rules:
        is_kept = rule.key + headroom_of(job, rule.index) >= best - job.limits.beam
        rules[count].index, count = rule.index, count + is_kept
    return count


@inlined
def _highest(scores: Floats) -> float:
    return float(max(scores[MONOTONE], scores[SWAP], scores[DISCONTINUOUS]))


@inlined
def _add_option(
    job: SearchJob, applied: Application, at: int, options: TranslationOptions, forest: Forest
) -> None:
    option, weights, targets = options.records[at], job.weights.stateful, job.rules.targets
    row, position = applied.row, job.source.positions[applied.start]
    words = job.source.given[position.first : position.last]
    if row >= 0:
        words = targets.words[targets.starts[row] : targets.starts[row + 1]]
    option.score = add_rule(job, forest, at, row, 1, words, applied.start)
    option.first, option.last = forest.rules[at].first + 1, forest.rules[at].last
    option.score += enter_rule(job, options.ledger, at, applied, words)
    option.after_hash = EMPTY_HASH
    for orientation in range(ORIENTATIONS):
        before, after = BEFORE + orientation, AFTER + orientation
        value = reordering_score(job, row, after)
        option.before[orientation] = weights[before] * reordering_score(job, row, before)
        option.after[orientation] = weights[after] * value
        option.after_hash = combine(option.after_hash, np.float64(value).view(np.uint64))
    option.estimate = option.upper_bound = option.score
    for model in range(len(job.lms.models)):
        scored = options.words[model, option.first :]
        alone = weights[FIRST_LM + model] * _score_alone(job, model, row, words, scored)
        options.lm_bounds[at, model] = alone + headroom_in(job, model, row)
        option.estimate += alone
        option.upper_bound += options.lm_bounds[at, model]


@inlined
def reordering_score(job: SearchJob, row: int, column: int) -> float:
    scores = job.rules.reordering
    return float(scores[row, column - BEFORE]) if row >= 0 and scores.shape[1] else 0.0


@inlined
def _score_alone(job: SearchJob, model: int, row: int, words: Int32Array, scored: Records) -> float:
    state, total = 0, 0.0
    for place in range(len(words)):
        token = token_at(job.rules, job.lms, model, row, place, words[place])
        score, entry = advance(job.lms, state, token)
        state, total = job.lms.entries[entry].state, total + score
        scored[place].token, scored[place].state, scored[place].rest = token, state, total
    for place in range(len(words)):
        scored[place].rest = total - scored[place].rest
    return total


@inlined
def rank_options(options: TranslationOptions, words: int) -> None:
    """Sort each span's options, and estimate the score of every span."""
    for start in range(words):
        for length in range(1, min(options.max_span[0], words - start) + 1):
            span = span_at(options, start, length)
            span.future = -np.inf
            for at in range(span.first, span.last):
                option, ranked = options.records[at], options.ranking[at]
                reordering = _highest(option.before) + _highest(option.after)
                ranked.key, ranked.index = option.upper_bound + reordering, at
                span.future = max(span.future, option.estimate + reordering)
            sort_descending(options.ranking[span.first :], span.last - span.first)
    _estimate_futures(options, words)


@inlined
def _estimate_futures(options: TranslationOptions, words: int) -> None:
    options.future_to_end[words] = 0
    for start in range(words - 1, -1, -1):
        longest, best = min(options.max_span[0], words - start), -np.inf
        # From the longest down, so that the shorter spans still hold single options.
        for length in range(longest, 0, -1):
            span = span_at(options, start, length)
            best = max(best, span.future + options.future_to_end[start + length])
            for head in range(1, length):
                rest = span_at(options, start + head, length - head).future
                span.future = max(span.future, span_at(options, start, head).future + rest)
        options.future_to_end[start] = best
