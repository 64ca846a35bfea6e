"""Reading an unknown source word as known ones: another inflection, or the parts of a compound."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import inf
from typing import Self

import numpy as np

from hopefear.runtime.arrays import Int32Array, Singles
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Vocabulary
from hopefear.text.words import FIRST_UNSPACED

_SHORTEST_PART, _SHORTEST_STEM, _LONGEST_ENDING, _LONGEST_WORD = 3, 4, 2, 40
# A reading costs 1 for each part, more for each letter ignored, and less for a common word.
_PER_LETTER, _PER_LOG_COUNT = 0.35, 0.04
# The most that a reading may cost, per letter of the word.
_MOST_COST = 0.27


@dataclass(frozen=True)
class Guesser:
    stems: Vocabulary
    words: Int32Array  # the best source word for each
    costs: Singles

    @classmethod
    def of(cls, vocabulary: Vocabulary, counts: Int32Array) -> Self:
        """`counts` says how often each word was translated."""
        best: dict[str, tuple[float, int]] = {}
        discounts = (1 - _PER_LOG_COUNT * np.log(counts.clip(1))).tolist()
        for number, (word, count) in enumerate(zip(vocabulary, counts.tolist())):
            for stem, cost in _stems(word) if count and word.isalpha() else ():
                best[stem] = min(best.get(stem, (inf, 0)), (cost + discounts[number], number))
        costs, words = np.array(list(best.values())).reshape(-1, 2).T
        return cls(Vocabulary.of(best), words.astype(np.int32), costs.astype(np.float32))

    def readings(
        self, words: list[str], written: list[str], capitalises_nouns: bool
    ) -> list[list[int]]:
        """Return the known words to read each as; none, if nothing is close.

        A word that is `written` with a capital may be a name, and is left alone. Where all nouns
        have capitals, it may still be read as a compound.
        """
        may_be_names = [form != form.lower() for form in written]
        guessed = (x for x, is_name in zip(words, may_be_names) if capitalises_nouns or not is_name)
        pieces = {word: _pieces(word) for word in set(guessed)}
        distinct = list({piece[2] for spans in pieces.values() for piece in spans})
        numbers = self.stems.find(Texts.of(distinct)).tolist()
        known = {stem: number for stem, number in zip(distinct, numbers) if number != UNKNOWN}
        found = {word: self._cheapest(word, spans, known) for word, spans in pieces.items()}
        readings = (found.get(word, []) for word in words)
        return [
            parts if not is_name or (capitalises_nouns and len(parts) > 1) else []
            for parts, is_name in zip(readings, may_be_names)
        ]

    def _cheapest(
        self, word: str, pieces: list[tuple[int, int, str, float]], known: dict[str, int]
    ) -> list[int]:
        paths: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}
        for start, end, stem, ignored in pieces:
            if start in paths and stem in known:
                cost = paths[start][0] + ignored + float(self.costs[known[stem]])
                end += word[end : end + 1] == "-"
                if cost < paths.get(end, (inf,))[0]:
                    paths[end] = cost, [*paths[start][1], int(self.words[known[stem]])]
        cost, parts = paths.get(len(word), (inf, []))
        is_close = cost <= _MOST_COST * len(word) or (parts and word[0] >= FIRST_UNSPACED)
        return parts if is_close else []


def _stems(word: str) -> list[tuple[str, float]]:
    if word[0] >= FIRST_UNSPACED:
        return [(word, 0.0)]
    cuts = range(max(min(len(word) - _SHORTEST_STEM, _LONGEST_ENDING), 0) + 1)
    is_long = len(word) >= _SHORTEST_PART
    return [(word[: len(word) - cut], _PER_LETTER * cut) for cut in cuts if is_long]


def _pieces(word: str) -> list[tuple[int, int, str, float]]:
    """Every span of the word, in order of its start, with its stems and their costs."""
    if len(word) > _LONGEST_WORD or not word.replace("-", "").isalpha():
        return []
    size = len(word)
    if max(word) < FIRST_UNSPACED:
        return [(at, end, word[at:stop], cost) for at, end, stop, cost in _alphabetic_pieces(size)]
    return [(at, end, *stem) for at, end in _spans(size) for stem in _stems(word[at:end])]


@cache
def _alphabetic_pieces(length: int) -> list[tuple[int, int, int, float]]:
    """As `_pieces`, with the end of each stem. Only the word's length decides them."""
    return [
        (start, end, start + len(stem), cost)
        for start, end in _spans(length)
        for stem, cost in _stems("a" * (end - start))
    ]


def _spans(length: int) -> Iterator[tuple[int, int]]:
    return combinations(range(length + 1), 2)
