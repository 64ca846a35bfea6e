"""Words as numbers, and tokenised text as rows of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from hopefear.runtime.arrays import Bytes, Hashes, Int32Array, Ints, starts_of
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.kernel import kernel
from hopefear.text.store import Texts
from hopefear.text.words import JOINS, SEPARATES, split_words

UNKNOWN = -1


class Sentences(NamedTuple):
    """Sentence or phrase s is words[starts[s]:starts[s + 1]]."""

    words: Int32Array
    starts: Ints

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Sentences":
        return cls(np.fromiter(chain.from_iterable(rows), np.int32), starts_of([*map(len, rows)]))

    @classmethod
    def joined(cls, parts: Sequence["Sentences"]) -> "Sentences":
        words, starts = (np.concatenate(each) for each in zip(*parts))
        seams = np.cumsum([len(part.starts) for part in parts[:-1]], dtype=np.int64) - 1
        return cls(words, starts_of(np.delete(np.diff(starts), seams)))

    @property
    def lengths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def select(self, rows: Ints) -> "Sentences":
        firsts = self.starts[:-1][rows]
        starts = starts_of(self.starts[1:][rows] - firsts)
        words = np.empty(starts[-1], self.words.dtype)
        _copy_rows(self.words, firsts, starts, words)
        return Sentences(words, starts)

    def backwards(self) -> "Sentences":
        """Each sentence from its last word to its first."""
        mirrors = (self.starts[:-1] + self.starts[1:] - 1).repeat(self.lengths)
        return self._replace(words=self.words[mirrors - np.arange(len(self.words))])

    def expanded(self, parts: "Sentences") -> "Sentences":
        """With each word w replaced by sentence w of `parts`."""
        words, starts = parts.select(self.words.astype(np.int64))
        return Sentences(words, starts[self.starts])


class Spellings(NamedTuple):
    """What kernels read of a vocabulary."""

    data: Bytes
    starts: Ints


@dataclass(frozen=True)
class Vocabulary:
    """Word w is data[starts[w]:starts[w + 1]]. It is all arrays, so that it can stay on disk."""

    data: Bytes
    starts: Ints
    keys: Hashes  # of the words, sorted
    numbers: Int32Array  # the word of each key

    @classmethod
    def of(cls, distinct: Texts | Iterable[str]) -> Self:
        words = distinct.compacted() if isinstance(distinct, Texts) else Texts.of(distinct)
        keys = words.hashes()
        order = keys.argsort()
        return cls(words.array, starts_of(words.sizes), keys[order], order.astype(np.int32))

    @classmethod
    def numbering(cls, words: Texts) -> tuple[Self, Int32Array]:
        """Number `words` in order of first appearance."""
        numbers, firsts = number_distinct(words.hashes())
        return cls.of(words.take(firsts)), numbers.astype(np.int32)

    @classmethod
    def merging(cls, parts: Sequence["Vocabulary"]) -> tuple[Self, list[Int32Array]]:
        """Return the union, where the first part keeps its numbers, and each part's new ones."""
        union, numbers = cls.numbering(Texts.joined([part.texts for part in parts]))
        return union, np.split(numbers, np.cumsum([len(part) for part in parts[:-1]], dtype=int))

    @property
    def spellings(self) -> Spellings:
        return Spellings(self.data, self.starts)

    @property
    def texts(self) -> Texts:
        starts = np.array(self.starts)
        return Texts.between(self.data.tobytes(), starts)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, word: int) -> str:
        return self.data[self.starts[word] : self.starts[word + 1]].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and bool(self.find(Texts.of([word]))[0] != UNKNOWN)

    def find(self, words: Texts) -> Int32Array:
        """Return each word's number, or UNKNOWN."""
        if not len(self):
            return np.full(len(words), UNKNOWN, np.int32)
        keys = words.hashes()
        places = self.keys.searchsorted(keys).clip(max=len(self) - 1)
        return np.where(self.keys[places] == keys, self.numbers[places], np.int32(UNKNOWN))


@dataclass(frozen=True)
class Corpus:
    vocabulary: Vocabulary
    sentences: Sentences

    @classmethod
    def of(cls, tokenised: Texts) -> Self:
        words, starts = split_tokens(tokenised)
        vocabulary, numbers = Vocabulary.numbering(words)
        return cls(vocabulary, Sentences(numbers, starts))

    @classmethod
    def joined(cls, parts: Sequence["Corpus"]) -> Self:
        vocabulary, moves = Vocabulary.merging([part.vocabulary for part in parts])
        sides = zip((part.sentences for part in parts), moves)
        moved = [sentences._replace(words=move[sentences.words]) for sentences, move in sides]
        return cls(vocabulary, Sentences.joined(moved))

    def __len__(self) -> int:
        return len(self.sentences.starts) - 1

    def select(self, rows: Ints) -> "Corpus":
        """Some sentences, with a vocabulary of only their words."""
        words, starts = self.sentences.select(rows)
        numbers, firsts = number_distinct(words.astype(np.uint64))
        vocabulary = Vocabulary.of(self.vocabulary.texts.take(words[firsts].astype(np.int64)))
        return Corpus(vocabulary, Sentences(numbers.astype(np.int32), starts))


def split_tokens(tokenised: Texts) -> tuple[Texts, Ints]:
    """Return all tokens, and where each text's begin.

    Only ASCII white space separates them, as in Moses, KenLM and fast_align.
    """
    tokens, words = split_words(tokenised, _ascii_spaces())
    return words, tokens.starts


@cache
def _ascii_spaces() -> Bytes:
    roles = np.zeros(0x110000, np.uint8) + np.uint8(JOINS)
    roles[list(b" \t\n\r\v\f")] = SEPARATES
    return roles


@kernel
def _copy_rows(words: Int32Array, firsts: Ints, starts: Ints, copies: Int32Array) -> None:
    for row in range(len(firsts)):
        for at in range(starts[row + 1] - starts[row]):
            copies[starts[row] + at] = words[firsts[row] + at]
