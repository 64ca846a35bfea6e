"""From n-grams that are spelt out to n-grams that point at their contexts and suffixes."""

from functools import partial
from itertools import pairwise

import numpy as np

from hopefear.errors import line_error
from hopefear.models.lm.arpa_lines import Level
from hopefear.models.lm.ngrams import Ngrams
from hopefear.runtime.arrays import Int32Array, Records, starts_of
from hopefear.runtime.hashing import hash_windows, index_of, number_distinct, rows_in
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Vocabulary


def linked(source: str, vocabulary: Vocabulary, levels: list[Level], workers: Workers) -> Ngrams:
    """Pruning may have left out a context or a suffix. It is added, with the score it would get."""
    nothing = levels[-1].keeping(slice(0))
    links = workers.map(partial(_links, source), list(pairwise([*levels, nothing])), "linking")
    for at in range(len(levels) - 2, 0, -1):
        if links[at].min(initial=0) < 0:
            levels[at] = _completed(levels[at], levels[at + 1].words, links[at])
            links[at - 1] = _links(source, (levels[at - 1], levels[at]))
    starts = starts_of([len(level.words) for level in levels])
    for at, (shorter, level) in enumerate(pairwise(levels)):
        (unlisted,) = np.isnan(level.values[:, 0]).nonzero()
        contexts, suffixes = links[at][:, unlisted]
        level.values[unlisted, 0] = shorter.values[contexts, 1] + shorter.values[suffixes, 0]
        links[at] += starts[at]
    levels[-1].values[:, 1] = 0
    words = np.concatenate([level.words[:, -1] for level in levels])
    probabilities, backoffs = (np.concatenate([x.values[:, at] for x in levels]) for at in (0, 1))
    contexts, suffixes = np.hstack([np.full((2, len(vocabulary)), -1, np.int32), *links])
    return Ngrams(vocabulary, starts, words, contexts, suffixes, probabilities, backoffs)


def check_once(source: str, level: Level) -> Records:
    """Refuse an n-gram that is listed twice. Return the index of them all."""
    order = level.words.shape[1]
    keys = hash_windows(level.words.ravel(), order, order)
    index = index_of(keys)
    if np.count_nonzero(index["row"]) < len(keys):
        firsts = rows_in(index, keys)
        at = (firsts != np.arange(len(keys))).argmax()
        problem = f"repeats the n-gram of line {level.lines[firsts[at]]}"
        raise line_error(source, level.lines[at], problem)
    return index


def _links(source: str, levels: tuple[Level, Level]) -> Int32Array:
    """(2, longer n-grams): the rows of their contexts and their suffixes, or -1."""
    shorter, longer = levels
    index, width, words = check_once(source, shorter), shorter.words.shape[1], longer.words.ravel()
    return np.array([rows_in(index, hash_windows(words[at:], width, width + 1)) for at in (0, 1)])


def _completed(level: Level, longer: Int32Array, links: Int32Array) -> Level:
    """Add the n-grams that `links` miss, and point those at them."""
    lacking, order = links < 0, level.words.shape[1]
    words = np.concatenate([longer[lacking[0], :-1], longer[lacking[1], 1:]])
    numbers, firsts = number_distinct(hash_windows(words.ravel(), order, order))
    links[lacking] = len(level.words) + numbers
    values = np.tile(np.array([np.nan, 0], np.float32), (len(firsts), 1))
    all_words = np.vstack([level.words, words[firsts]])
    return Level(all_words, np.vstack([level.values, values]), level.lines)
