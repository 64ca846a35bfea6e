"""N-gram models as one automaton, so that a decoder's state for each is a single integer.

A state is the longest suffix of the words so far that can still affect a score. State 0 is the
empty one. The models share the arrays, and each has tokens of its own. Scores are log10.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.lm.ngrams import BEGIN, END, MARKERS, UNSEEN, Ngrams
from hopefear.runtime.arrays import (
    Flags,
    Int32Array,
    Int32Matrix,
    Ints,
    Records,
    Singles,
    starts_of,
)
from hopefear.runtime.hashing import EMPTY_HASH, add_number, below, find_slot
from hopefear.runtime.kernel import as_int, inlined, kernel, prefetch

ENTRY = np.dtype([("key", "u8"), ("score", "f4"), ("state", "i4")])
# `followers` is explained in `_may_follow`; `shorter` is the state to back off to.
STATE = np.dtype([("followers", "i8"), ("backoff", "f4"), ("shorter", "i4")])
MODEL = np.dtype(
    [
        ("order", "i4"),
        ("begin", "i4"),  # a state
        ("end", "i4"),  # tokens
        ("unseen", "i4"),
        ("stream", "i4"),  # its row of `RuleTable.streams`, or -1 if it has none
    ]
)
_SLOTS_PER_NGRAM = 1.6
_AHEAD = 16  # how many n-grams ahead to prefetch
_FEW_FOLLOWERS, _BITS_PER_FOLLOWER = 6, 16


class LanguageModels(NamedTuple):
    models: Annotated[Records, MODEL]
    tokens: Int32Matrix  # (models, target words + 1); the last stands for any other word
    # A unigram for each token, then a hash table of the longer n-grams.
    entries: Annotated[Records, ENTRY]
    ceilings: Singles  # per entry, the best score of a longer n-gram that ends so, or -inf
    states: Annotated[Records, STATE]
    filters: Ints
    depths: Int32Array  # the words in each state
    unigrams: Ints  # (1,): the number of unigram entries


@inlined
def advance(lms: LanguageModels, state: int, token: int) -> tuple[float, int]:
    """Return the score of `token` after `state`, and the entry that gave it."""
    backoff, table = 0.0, lms.entries[lms.unigrams[0] :]
    while state:
        context = lms.states[np.uint64(state)]
        if _may_follow(lms, context.followers, token):
            slot = np.uint64(find_slot(table, _key(state, token)))
            if table[slot].key:
                return backoff + table[slot].score, lms.unigrams[0] + as_int(slot)
        backoff, state = backoff + context.backoff, context.shorter
    return backoff + lms.entries[np.uint64(token)].score, as_int(token)


@inlined
def _may_follow(lms: LanguageModels, followers: int, token: int) -> bool:
    """Most lookups would fail, and a small Bloom filter says so without a cache miss.

    An odd `followers` is the filter itself. An even one has the place and size of a longer one.
    """
    bits = followers if followers & 1 else lms.filters[np.uint64(_filter_word(followers, token))]
    return bool(bits >> (token & 63) & 1)


@inlined
def _filter_word(followers: int, token: int) -> int:
    return (followers >> 32) + (token >> 6 & followers >> 1 & 0x7FFFFFFF)


@inlined
def is_whole(lms: LanguageModels, state: int, words: int, token: int, entry: int) -> bool:
    """Whether `advance` found the token after all of so many words, without backing off."""
    is_listed = lms.entries[np.uint64(entry)].key == _key(state, token)
    return bool(not words or (is_listed and lms.depths[np.uint64(state)] == words))


@inlined
def token_of(lms: LanguageModels, model: int, word: int) -> int:
    return as_int(lms.tokens[model, min(word, lms.tokens.shape[1] - 1)])


@inlined
def _key(state: int, token: int) -> np.uint64:
    return add_number(EMPTY_HASH, as_int(state) << 32 | token)


def build_language_models(
    models: Sequence[Ngrams], words: Int32Array, streams: Sequence[int]
) -> LanguageModels:
    """`words` has a row per model: its own number for each target word, or a negative one."""
    offsets = starts_of([len(each.vocabulary) for each in models])
    longer = sum(len(each.words) for each in models) - offsets[-1]
    is_state = [_is_state(each) for each in models]
    first_states = 1 + starts_of([each.sum() for each in is_state])
    size = offsets[-1] + int(_SLOTS_PER_NGRAM * longer) + 1
    followers, filter_words = _empty_filters(models, is_state)
    lms = LanguageModels(
        np.zeros(len(models), MODEL),
        np.empty((len(models), words.shape[1] + 1), np.int32),
        np.zeros(size, ENTRY),
        np.zeros(size, np.float32),
        np.zeros(first_states[-1], STATE),
        np.zeros(filter_words, np.int64),
        np.zeros(first_states[-1], np.int32),
        offsets[-1:].copy(),
    )
    lms.states["followers"] = followers
    for at, (ngrams, offset) in enumerate(zip(models, offsets.tolist())):
        lms.tokens[at] = tokens_from(offset, np.append(words[at], np.int32(UNSEEN)))
        next_states = _add_states(lms, ngrams, is_state[at], first_states[at])
        arrays = ngrams.contexts, ngrams.words + np.int32(offset), next_states
        _add_entries(lms, *arrays, ngrams.probabilities, _ceilings(ngrams))
        marks = next_states[BEGIN], offset + END, offset + UNSEEN
        lms.models[at] = ngrams.order, *marks, streams[at]
    return lms


def tokens_from(first: int, words: Int32Array) -> Int32Array:
    """Turn a model's own words into tokens. A literal marker in the text is unseen."""
    return np.where(words < len(MARKERS), np.int32(UNSEEN), words) + np.int32(first)


def _empty_filters(models: Sequence[Ngrams], is_state: list[Flags]) -> tuple[Ints, int]:
    """Return each state's `followers`, and the length of the long filters together."""
    counts = [
        np.bincount(ngrams.contexts[ngrams.starts[1] :], minlength=len(states))[states]
        for ngrams, states in zip(models, is_state)
    ]
    followers = np.concatenate([[0], *counts])
    (many,) = (followers > _FEW_FOLLOWERS).nonzero()
    sizes = 1 << np.ceil(np.log2(followers[many] * _BITS_PER_FOLLOWER / 64)).astype(np.int64)
    places = starts_of(sizes)
    followers[:], followers[many] = 1, places[:-1] << 32 | (sizes - 1) << 1
    return followers, int(places[-1])


def _is_state(ngrams: Ngrams) -> Flags:
    is_state: Flags = ngrams.backoffs != 0
    is_state[ngrams.contexts[ngrams.starts[1] :]] = True
    is_state[ngrams.starts[-2] :] = False
    return is_state


def _add_states(lms: LanguageModels, ngrams: Ngrams, is_state: Flags, first: int) -> Int32Array:
    """Return the state that each n-gram leads to."""
    # The extra item is the empty n-gram, which row -1 stands for.
    next_states = np.append(is_state * (first + is_state.cumsum() - 1), 0).astype(np.int32)
    for order, (start, end) in enumerate(pairwise(ngrams.starts), 1):
        of_order, kept = next_states[start:end], is_state[start:end]
        shorter = next_states[ngrams.suffixes[start:end]]
        lms.states["shorter"][of_order[kept]] = shorter[kept]
        lms.states["backoff"][of_order[kept]] = ngrams.backoffs[start:end][kept]
        lms.depths[of_order[kept]] = order
        of_order[~kept] = shorter[~kept]
    return next_states


def _ceilings(ngrams: Ngrams) -> Singles:
    ceilings = np.full(len(ngrams.words), -np.inf, np.float32)
    for start, end in reversed(list(pairwise(ngrams.starts[1:]))):
        best = np.maximum(ngrams.probabilities[start:end], ceilings[start:end])
        np.maximum.at(ceilings, ngrams.suffixes[start:end], best)
    return ceilings


@kernel
def _add_entries(
    lms: LanguageModels,
    contexts: Int32Array,
    tokens: Int32Array,
    next_states: Int32Array,
    scores: Singles,
    ceilings: Singles,
) -> None:
    table = lms.entries[lms.unigrams[0] :]
    for row in range(len(tokens)):
        ahead = row + _AHEAD
        if ahead < len(tokens):
            state = next_states[contexts[ahead]]
            home = lms.unigrams[0] + as_int(below(_key(state, tokens[ahead]), len(table)))
            prefetch(lms.entries, home)
            prefetch(lms.ceilings, home)
            prefetch(lms.states, state)
        at = as_int(tokens[row])
        if contexts[row] >= 0:
            state = next_states[contexts[row]]
            followers = lms.states[state].followers
            bit = 1 << (tokens[row] & 63)
            if followers & 1:
                lms.states[state].followers |= bit
            else:
                lms.filters[_filter_word(followers, tokens[row])] |= bit
            at = lms.unigrams[0] + find_slot(table, _key(state, tokens[row]))
            lms.entries[at].key = _key(state, tokens[row])
        lms.entries[at].score, lms.entries[at].state = scores[row], next_states[row]
        lms.ceilings[at] = ceilings[row]
