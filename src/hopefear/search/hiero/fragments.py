"""Language-model scores of text whose left context is not known yet (Heafield et al. 2011).

A fragment's state has its first words, as far as they begin an n-gram that extends to the left;
their provisional score, to subtract once the context is known; and the state after its last word.
"""

import numpy as np

from hopefear.models.lm.automaton import LanguageModels, advance, is_whole, token_of
from hopefear.runtime.arrays import Int32Array
from hopefear.runtime.hashing import add_number
from hopefear.runtime.kernel import as_int, inlined
from hopefear.search.forest import LEFT

# A state's columns. A closed fragment has words past its first that no context can change.
_AFTER, _CLOSED, _COUNT, _ESTIMATE, _WORDS = range(5)


def state_width(lms: LanguageModels) -> int:
    """The columns for each model."""
    return _WORDS + int(lms.models["order"].max(initial=1)) - 1


@inlined
def begin_sentence(lms: LanguageModels, model: int, state: Int32Array) -> None:
    state[_AFTER], state[_CLOSED] = lms.models[model].begin, 1
    state[_COUNT] = state[_ESTIMATE] = 0


@inlined
def join(
    lms: LanguageModels,
    model: int,
    symbols: Int32Array,
    left: Int32Array,
    right: Int32Array,
    new: Int32Array,
) -> tuple[float, float]:
    """Score a rule around its tails' states. Also return the headroom of its first words."""
    state, count, closed, most = 0, 0, False, lms.models[model].order - 1
    total = estimate = headroom = 0.0
    for symbol in symbols:
        tail = left if symbol == LEFT else right
        for at in range(1 if symbol >= 0 else tail[_COUNT]):
            token = token_of(lms, model, symbol) if symbol >= 0 else as_int(tail[_WORDS + at])
            score, entry = advance(lms, state, token)
            if not closed:
                ceiling = lms.ceilings[np.uint64(entry)]
                closed = ceiling == -np.inf or not is_whole(lms, state, count, token, entry)
                if not closed:
                    new[_WORDS + count], count = token, count + 1
                    estimate, headroom = estimate + score, headroom + max(ceiling - score, 0)
                    closed = count == most
            state = as_int(lms.entries[np.uint64(entry)].state)
            total = total + score
        if symbol < 0:
            total -= float(np.int32(tail[_ESTIMATE]).view(np.float32))
            if tail[_CLOSED]:
                # The word after its first ones backs off from every longer context.
                while lms.depths[np.uint64(state)] > tail[_COUNT]:
                    context = lms.states[np.uint64(state)]
                    state = as_int(context.shorter)
                    total = total + context.backoff
                state, closed = as_int(tail[_AFTER]), True
    new[_AFTER], new[_CLOSED], new[_COUNT] = state, closed, count
    new[_ESTIMATE] = np.float32(estimate).view(np.int32)
    return total, headroom


@inlined
def end_sentence(lms: LanguageModels, model: int, state: Int32Array) -> float:
    return advance(lms, state[_AFTER], lms.models[model].end)[0]


@inlined
def add_state(key: np.uint64, state: Int32Array) -> np.uint64:
    key = add_number(key, as_int(state[_AFTER]) << 8 | state[_COUNT] << 1 | state[_CLOSED])
    for at in range(state[_COUNT]):
        key = add_number(key, state[_WORDS + at])
    return key
