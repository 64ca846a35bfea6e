"""The stateful features of a phrase-based model. Search and replay both call these."""

import numpy as np

from hopefear.arrays import Counts, Floats, Records
from hopefear.kernel import as_int, inlined
from hopefear.models.language_model import LanguageModels, advance
from hopefear.models.layout import AFTER, BEFORE, FIRST_LM, JUMP
from hopefear.models.model import Tables
from hopefear.models.rules import DISCONTINUOUS, MONOTONE, SWAP
from hopefear.search.phrase.options import Options, reordering_score


@inlined
def orientation_of(last_start: int, last_end: int, start: int, end: int) -> int:
    return MONOTONE if start == last_end else SWAP if end == last_start else DISCONTINUOUS


@inlined
def score_phrase(
    lms: LanguageModels, model: int, state: int, words: Records, completes: bool
) -> tuple[float, int]:
    """Score an option's words after `state`, and return the new state."""
    total, state = 0.0, as_int(state)
    for place in range(len(words)):
        score, entry = advance(lms, state, words[place].token)
        state, total = as_int(lms.entries[np.uint64(entry)].state), total + score
        if state == words[place].state:
            # The context has worn off, so the rest is known.
            state, total = as_int(words[np.uint64(len(words) - 1)].state), total + words[place].rest
            break
    if completes:
        return total + advance(lms, state, lms.models[model].end)[0], 0
    return total, state


@inlined
def replay(
    tables: Tables,
    own: Options,
    last: tuple[int, int, int],
    phrase: tuple[int, int, int],
    option: int,
    states: Counts,
    completes: bool,
    raw: Floats,
) -> None:
    """Fill in an edge's raw columns. A phrase is given as its row, start and end."""
    for column in range(len(raw)):
        raw[column] = 0
    orientation = orientation_of(last[1], last[2], phrase[1], phrase[2])
    raw[JUMP] = abs(phrase[1] - last[2])
    raw[BEFORE + orientation] = reordering_score(tables, phrase[0], BEFORE + orientation)
    raw[AFTER + orientation] = reordering_score(tables, last[0], AFTER + orientation)
    for model in range(len(states)):
        words = own.words[model, own.options[option].first : own.options[option].last]
        raw[FIRST_LM + model] = score_phrase(tables.lms, model, states[model], words, completes)[0]
