"""Reading a language model from an ARPA file."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hopefear.arrays import Counts, Hashes, Ints, Singles, starts_of
from hopefear.errors import InputError, line_error, quoted
from hopefear.hashing import hash_rows, number_distinct
from hopefear.models.ngrams import MARKERS, MAX_ORDER, UNSEEN, Ngrams
from hopefear.models.token_lines import TokenLines
from hopefear.text.files import FilePath, read_blocks
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Vocabulary

# What KenLM gives a missing <unk>; it also stands for a probability of zero.
_IMPOSSIBLE = -100.0
_COUNT = re.compile(r"ngram (\d+) ?= ?(\d+)")


class _Level(NamedTuple):
    """The n-grams of one order."""

    words: Counts  # (n-grams, order)
    values: Singles  # (n-grams, 2): probability, or NaN if unlisted, and back-off
    lines: Ints


def read_arpa(path: FilePath) -> Ngrams:
    promised: dict[int, int] = {}
    unigrams: list[Texts] = []
    parts: dict[int, list[tuple[Counts, Singles, Ints]]] = {}
    vocabulary = None
    for order, lines in _sections(path):
        if order == 0:
            promised |= _promises(lines)
            continue
        words, values = _entries(lines, order)
        if order == 1:
            unigrams.append(words.tokens.compacted())
            numbers = np.empty(0, np.int32)
        else:
            vocabulary = vocabulary or _vocabulary(unigrams)
            numbers = vocabulary.find(words.tokens)
            words.check_tokens(numbers != UNKNOWN, "is not among the 1-grams")
        parts.setdefault(order, []).append((numbers.reshape(-1, order), values, lines.numbers))
    levels = [_Level(*map(np.concatenate, zip(*parts[order]))) for order in sorted(parts)]
    _check_counts(path, promised, {each.words.shape[1]: len(each.lines) for each in levels})
    for level in levels[1:]:
        _check_once(path, _keys(level.words), level.lines)
    vocabulary = vocabulary or _vocabulary(unigrams)
    levels[0] = _unigram_level(path, vocabulary, Texts.joined(unigrams), levels[0])
    return _linked(vocabulary, levels)


def _sections(path: FilePath) -> Iterator[tuple[int, TokenLines]]:
    """Yield runs of lines with their order, which is 0 for the counts."""
    order = None
    for lines in map(TokenLines.of, read_blocks(path)):
        opening = lines.tokens.array[lines.tokens.starts[lines.starts[:-1]]]
        headings = np.flatnonzero(opening == ord("\\")).tolist()
        for heading, end in pairwise([-1, *headings, len(lines)]):
            title = lines.text(heading) if heading >= 0 else ""
            if title == "\\end\\" and order is not None:
                return
            if title == "\\data\\":
                order = 0
            elif order is not None and title:
                order += 1
                if title != f"\\{order}-grams:":
                    raise lines.error(heading, f"expected \\{order}-grams: but found {title}")
            if order is not None and end > heading + 1:
                yield order, lines.take(np.arange(heading + 1, end))
    if order is None:
        raise InputError(f"{path} has no \\data\\ line, so it is not an ARPA language model")
    raise InputError(f"{path} has no \\end\\ line, so it is truncated; copy it again")


def _promises(lines: TokenLines) -> dict[int, int]:
    counts = {}
    for line in range(len(lines)):
        if not (match := _COUNT.fullmatch(text := lines.text(line))):
            raise lines.error(line, f"expected `ngram N=COUNT` but found {quoted(text)}")
        if int(match[1]) > MAX_ORDER:
            raise lines.error(line, f"order {match[1]} is above the limit of {MAX_ORDER}")
        counts[int(match[1])] = int(match[2])
    return counts


def _entries(lines: TokenLines, order: int) -> tuple[TokenLines, Singles]:
    extra = lines.lengths - order - 1
    lines.check((extra == 0) | (extra == 1), f"expected a probability, a {order}-gram, a back-off")
    places = np.arange(len(lines.tokens)) - lines.starts[:-1].repeat(lines.lengths)
    values = np.zeros((len(lines), 2), np.float32)
    for column, rows, place in ((0, slice(None), 0), (1, extra == 1, order + 1)):
        field = lines.keeping(places == place)
        numbers = field.values()
        field.check_tokens(numbers < -_IMPOSSIBLE, "is too large for a logarithm")
        values[rows, column] = numbers.clip(min=_IMPOSSIBLE)
    return lines.keeping((places > 0) & (places <= order)), values


def _check_counts(path: FilePath, promised: dict[int, int], found: dict[int, int]) -> None:
    for order in sorted({*promised, *found}):
        if promised.get(order, 0) != found.get(order, 0):
            raise InputError(
                f"{path} announces {promised.get(order, 0):,} {order}-grams but lists "
                f"{found.get(order, 0):,}; estimate or copy it again"
            )
    if not found or len(found) < max(found):
        raise InputError(f"{path} has no {min({*range(1, MAX_ORDER)} - {*found})}-grams")


def _vocabulary(unigrams: list[Texts]) -> Vocabulary:
    return Vocabulary.numbering(Texts.joined([Texts.of(MARKERS), *unigrams]))[0]


def _unigram_level(path: FilePath, vocabulary: Vocabulary, words: Texts, listed: _Level) -> _Level:
    numbers = vocabulary.find(words)
    _check_once(path, numbers.astype(np.uint64), listed.lines)
    values = np.full((len(vocabulary), 2), np.nan, np.float32)
    values[UNSEEN], values[numbers] = (_IMPOSSIBLE, 0), listed.values
    for marker in np.flatnonzero(np.isnan(values[:, 0])):
        raise InputError(f"{path} has no 1-gram {MARKERS[marker]}; estimate it with sentence ends")
    return _Level(np.arange(len(values), dtype=np.int32)[:, None], values, listed.lines)


def _check_once(path: FilePath, keys: Hashes, lines: Ints) -> None:
    numbers, firsts = number_distinct(keys)
    if len(firsts) < len(keys):
        at = (firsts[numbers] != np.arange(len(keys))).argmax()
        raise line_error(
            path, lines[at], f"repeats the n-gram of line {lines[firsts[numbers[at]]]}"
        )


def _keys(words: Counts) -> Hashes:
    return hash_rows(words.ravel(), np.arange(len(words) + 1) * words.shape[1])


def _linked(vocabulary: Vocabulary, levels: list[_Level]) -> Ngrams:
    """Find each n-gram's context and suffix, and add those that pruning left out."""
    links = [np.full((2, len(vocabulary)), -1)] * len(levels)
    for at in range(len(levels) - 1, 0, -1):
        upper, lower = levels[at], levels[at - 1]
        words = np.concatenate([lower.words, upper.words[:, :-1], upper.words[:, 1:]])
        numbers, firsts = number_distinct(_keys(words))
        links[at] = numbers[len(lower.words) :].reshape(2, -1)
        added = np.tile(np.array([np.nan, 0], np.float32), (len(firsts) - len(lower.words), 1))
        levels[at - 1] = _Level(words[firsts], np.concatenate([lower.values, added]), lower.lines)
    starts = starts_of([len(level.words) for level in levels])
    for at in range(1, len(levels)):
        values, shorter = levels[at].values, levels[at - 1].values
        unlisted = np.isnan(values[:, 0])
        contexts, suffixes = links[at][:, unlisted]
        values[unlisted, 0] = shorter[contexts, 1] + shorter[suffixes, 0]
        links[at] = links[at] + starts[at - 1]
    levels[-1].values[:, 1] = 0
    words = np.concatenate([level.words[:, -1] for level in levels])
    probabilities, backoffs = np.concatenate([level.values for level in levels]).T.copy()
    contexts, suffixes = np.concatenate(links, axis=1).astype(np.int32)
    return Ngrams(vocabulary, starts, words, contexts, suffixes, probabilities, backoffs)
