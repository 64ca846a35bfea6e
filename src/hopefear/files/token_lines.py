"""Lines of a model's text file, cut into tokens and `|||` fields a block at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hopefear.errors import InputError, line_error, quoted
from hopefear.files.decimals import parse_numbers
from hopefear.files.lines import Block
from hopefear.runtime.arrays import Flags, Floats, Ints, owners_of, starts_of, take_rows
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, Sentences, Vocabulary, split_tokens


@dataclass(frozen=True)
class TokenLines:
    """Line l owns tokens starts[l]:starts[l + 1]."""

    source: str
    numbers: Ints  # of the lines, in the file
    tokens: Texts
    starts: Ints

    @classmethod
    def of(cls, block: Block) -> Self:
        """Take the lines that are not blank."""
        tokens, starts = split_tokens(Texts.of_lines(block.data))
        filled = np.flatnonzero(np.diff(starts))
        kept_starts = np.append(starts[filled], starts[-1])
        return cls(block.source, block.first_line + filled, tokens, kept_starts)

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def take(self, lines: Ints) -> "TokenLines":
        items, starts = take_rows(self.starts, lines)
        return TokenLines(self.source, self.numbers[lines], self.tokens.take(items), starts)

    def keeping(self, kept: Flags) -> "TokenLines":
        """The same lines with only the flagged tokens."""
        (items,) = kept.nonzero()
        starts = items.searchsorted(self.starts)
        return TokenLines(self.source, self.numbers, self.tokens.take(items), starts)

    def fields(self, count: int) -> list["TokenLines"]:
        """The first fields between `|||` tokens. Those that a line lacks are empty."""
        data, tokens = self.tokens.array, self.tokens
        bars = (tokens.sizes == 3) & (data[tokens.starts] == ord("|"))
        for offset in (1, 2):
            bars[bars] = data[tokens.starts[bars] + offset] == ord("|")
        before = starts_of(bars)
        places = np.where(bars, -1, before[:-1] - before[self.starts[:-1]].repeat(self.lengths))
        return [self.keeping(places == field) for field in range(count)]

    def corpus(self) -> Corpus:
        vocabulary, words = Vocabulary.numbering(self.tokens)
        return Corpus(vocabulary, Sentences(words, self.starts))

    def values(self) -> Floats:
        """The tokens as numbers, which may be infinite."""
        values = parse_numbers(self.tokens)
        self.check_tokens(~np.isnan(values), "is not a number")
        return values

    def check(self, sound: Flags, problem: str) -> None:
        if not sound.all():
            raise self.error(int(sound.argmin()), problem)

    def check_tokens(self, sound: Flags, problem: str) -> None:
        if not sound.all():
            at = int(sound.argmin())
            raise self.error(owners_of(self.starts)[at], f"{quoted(self.tokens[at])} {problem}")

    def error(self, line: int, problem: str) -> InputError:
        return line_error(self.source, self.numbers[line], problem)

    def text(self, line: int) -> str:
        return " ".join(self.tokens.take(slice(self.starts[line], self.starts[line + 1])))
