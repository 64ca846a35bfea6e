"""Rules laid out for a decoder: grouped by source side, and found by its hash."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.lm.automaton import LanguageModels, advance, token_of
from hopefear.models.rules import Rules
from hopefear.runtime import storage
from hopefear.runtime.arrays import (
    Hashes,
    Int32Array,
    Int32Matrix,
    Ints,
    Records,
    SingleMatrix,
    Singles,
    longest_row,
)
from hopefear.runtime.grouping import group_items
from hopefear.runtime.hashing import find_slot, hash_prefixes, hash_rows, number_distinct
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.runtime.parallel import Workers
from hopefear.runtime.sorting import top_rows
from hopefear.text.vocabulary import Sentences

# Every prefix of a source side has a slot, with or without rules, so a miss ends a lookup.
SOURCE = np.dtype([("key", "u8"), ("first", "i4"), ("end", "i4")])
_SLOTS_PER_SOURCE = 1.6
_RULES_PER_SHARD = 100_000
_ONE_THREAD = Workers(1)


class RuleTable(NamedTuple):
    slots: Annotated[Records, SOURCE]
    scores: SingleMatrix  # (rules, scores)
    estimates: SingleMatrix  # (rules, language models): of the target words without context
    headroom: SingleMatrix  # the most that any left context can add to each estimate
    reordering: SingleMatrix  # (rules, 6 or 0)
    targets: Sentences
    streams: Int32Matrix  # (streams, target symbols): tokens that depend on more than the word
    links: Sentences
    longest: Ints  # (2,): the most symbols on a source side and on a target side


def build_rule_table(
    rules: Rules,
    lms: LanguageModels,
    streams: Sequence[Int32Array] = (),
    workers: Workers = _ONE_THREAD,
    merits: Singles | None = None,
) -> RuleTable:
    """Rough `merits` put a source side's better rules first, which makes choosing them quick."""
    prefixes = hash_prefixes(*rules.sources)
    groups, firsts = number_distinct(prefixes[rules.sources.starts[1:] - 1])
    starts, order = (x.astype(np.int64) for x in group_items(groups.astype(np.int32), len(firsts)))
    if merits is not None:
        # The search looks for an omission at the end.
        merits = np.where(rules.targets.lengths, merits, -np.inf)
        order = order[top_rows(merits[order].astype(np.float64), starts, len(order))[0]]

    def in_order(side: Sentences) -> Sentences:
        return storage.spilled(side.select(order))

    def tokens_in_order() -> Int32Matrix:
        rule_tokens = storage.zeros((len(streams), len(rules.targets.words)), np.int32)
        for row, tokens in zip(rule_tokens, streams):
            row[:] = rules.targets._replace(words=tokens).select(order).words
        return rule_tokens

    index, rule_tokens, scores, reordering, targets, links = workers.together(
        lambda: _index_of(rules.sources.select(firsts), starts),
        tokens_in_order,
        *(partial(storage.taken, each, order) for each in (rules.scores, rules.reordering)),
        *(partial(in_order, each) for each in (rules.targets, rules.links)),
    )
    estimates, headroom = storage.zeros((2, len(rules), len(lms.models)), np.float32)
    longest = np.array([longest_row(rules.sources.starts), longest_row(targets.starts)])
    table = RuleTable(
        index, scores, estimates, headroom, reordering, targets, rule_tokens, links, longest
    )
    shards = range(0, len(rules), _RULES_PER_SHARD)
    workers.map(partial(_estimate, table, lms), shards, "estimating rules")
    return table


def _index_of(sources: Sentences, starts: Ints) -> Records:
    prefixes = hash_prefixes(*sources)
    prefixes = prefixes[number_distinct(prefixes)[1]]
    index = np.zeros(int(_SLOTS_PER_SOURCE * len(prefixes)) + 1, SOURCE)
    _fill_index(prefixes, hash_rows(*sources), starts, index)
    return index


@inlined
def token_at(
    rules: RuleTable, lms: LanguageModels, model: int, row: int, place: int, word: int
) -> int:
    """The token that a language model reads for a word, which is at this place in this rule."""
    stream = lms.models[model].stream
    if stream >= 0 and row >= 0:
        return as_int(rules.streams[stream, rules.targets.starts[row] + place])
    return token_of(lms, model, word)


@kernel
def _fill_index(
    prefixes: Hashes, sources: Hashes, starts: Ints, index: Annotated[Records, SOURCE]
) -> None:
    for key in prefixes:
        index[find_slot(index, key)].key = key
    for source in range(len(sources)):
        slot = index[find_slot(index, sources[source])]
        slot.first, slot.end = starts[source], starts[source + 1]


@kernel
def _estimate(rules: RuleTable, lms: LanguageModels, first: int) -> None:
    for row in range(first, min(first + _RULES_PER_SHARD, len(rules.estimates))):
        words = rules.targets.words[rules.targets.starts[row] : rules.targets.starts[row + 1]]
        for model in range(len(lms.models)):
            state, known, total, headroom = 0, 0, 0.0, 0.0
            for place in range(len(words)):
                if words[place] < 0:
                    state = known = 0
                    continue
                token = token_at(rules, lms, model, row, place, words[place])
                score, entry = advance(lms, state, token)
                # Left context can change the score only while the state holds all words so far.
                if lms.depths[state] == known:
                    headroom += max(lms.ceilings[entry] - score, 0)
                state = lms.entries[entry].state
                known = known + 1
                total = total + score
            rules.estimates[row, model], rules.headroom[row, model] = total, headroom
