"""A corpus of single words, and how to tell one from a corpus of lines."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hopefear.files.parallel_corpus import ParallelText
from hopefear.models.alignment.monotone import LONGEST_WORD
from hopefear.models.words.transducer import WordTable
from hopefear.text.orthography import Orthography, Script, clean
from hopefear.training.holding_out import repeat_as_in_text

Pair = tuple[str, str]

_SAMPLE_LINES = 5000
# In a word list, this share of the sources are one word, of at most so many symbols.
_SINGLE_WORDS, _USUAL_LONGEST = 0.9, 25
_MOST_TARGET_WORDS = 3
_UNSPACED_STOPS = tuple("。？！")  # a sentence of Chinese is as short as a word of German


def is_word_list(pairs: ParallelText) -> bool:
    """Beside phones, a short phrase counts as a word: Vietnamese ones have spaces."""
    sample = _spaced(pairs.source.sample(_SAMPLE_LINES), pairs.target.sample(_SAMPLE_LINES))
    if not (rows := [pair for pair in sample if all(pair)]):
        return False
    source, target = (Script.learn(set(side)) for side in zip(*rows))

    def is_word(word: str, answer: str) -> bool:
        if (len(word.split()) if source.spaced else len(word)) > _USUAL_LONGEST:
            return False
        if word.endswith(_UNSPACED_STOPS):
            return False
        if target.spaced:
            return len(answer.split()) <= LONGEST_WORD
        is_single = source.spaced or " " not in word
        return is_single and answer.count(" ") < _MOST_TARGET_WORDS

    return sum(is_word(*row) for row in rows) >= _SINGLE_WORDS * len(rows)


@dataclass(frozen=True)
class WordList:
    counts: Counter[Pair]
    orthography: Orthography

    @classmethod
    def of(cls, sources: Iterable[str], targets: Iterable[str]) -> Self:
        written = Counter(pair for pair in _spaced(sources, targets) if all(pair))
        orthography, counts = Orthography.learn(written), Counter[Pair]()
        for (source, target), times in written.items():
            counts[clean(source), orthography.target.as_stored(target)] += times
        return cls(counts, orthography)

    @property
    def is_running(self) -> bool:
        """Whether these are a text's words, and no lexicon."""
        return repeat_as_in_text(np.array([*self.counts.values()]))

    def key(self, source: str) -> str:
        """Sources with one key are one word to a model."""
        return self.orthography.source.fold(clean(source))

    def without(self, keys: set[str]) -> "WordList":
        """Also drop the phrases that would teach these words."""
        kept = {
            pair: times
            for pair, times in self.counts.items()
            if keys.isdisjoint(map(self.key, [pair[0], *(x for x, _ in self._words_of(*pair))]))
        }
        return WordList(Counter(kept), self.orthography)

    @cached_property
    def words(self) -> Counter[Pair]:
        """The pairs of single words, without capitals."""
        source, target, found = self.orthography.source, self.orthography.target, Counter[Pair]()
        for pair, times in self.counts.items():
            for word, answer in self._words_of(*pair):
                found[source.fold(word), target.fold(answer)] += times
        return found

    def _words_of(self, source: str, target: str) -> Iterable[Pair]:
        if " " not in source or self.orthography.phrases:
            return [(source, target)]
        sides = source.split(), target.split()
        is_word_for_word = len(sides[0]) == len(sides[1]) and not self.orthography.target.spaced
        return zip(*sides) if is_word_for_word else []

    def table(self) -> WordTable:
        """A word that was only seen with capitals has an entry in small letters too."""
        orthography = self.orthography
        entries: dict[str, Counter[str]] = {}
        for (source, target), times in self.counts.items():
            entries.setdefault(source, Counter())[target] += times
        folded: dict[str, Counter[str]] = {}
        for (source, target), times in self.counts.items():
            if (key := orthography.source.fold(source)) not in entries:
                answer = orthography.recased(orthography.target.fold(target), key)
                folded.setdefault(key, Counter())[answer] += times
        return WordTable.of(entries | folded)


def _spaced(sources: Iterable[str], targets: Iterable[str]) -> Iterable[Pair]:
    return ((" ".join(x.split()), " ".join(y.split())) for x, y in zip(sources, targets))
