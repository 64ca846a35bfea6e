"""The links of a word-aligned corpus, and their Pharaoh format: `0-0 2-1`, source first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from hopefear.errors import InputError, counted, line_error, quoted
from hopefear.files.output import writing
from hopefear.files.parallel_corpus import read_lines
from hopefear.options.types import FilePath, Lines
from hopefear.runtime.arrays import (
    Flags,
    Int32Array,
    Ints,
    owners_of,
    split_rows,
    starts_of,
    take_rows,
)
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus

POSITION_BITS = 16
MAX_POSITION = (1 << POSITION_BITS) - 1
_LINK = re.compile(r"([0-9]{1,5})-([0-9]{1,5})")
_LINKS_PER_BLOCK = 1 << 16
_PAIRS_SAMPLED = 10_000


@dataclass(frozen=True, eq=False)
class Links:
    """Sentence pair p owns links starts[p]:starts[p + 1], sorted by source and then target."""

    sources: Int32Array  # positions in the sentence, from 0
    targets: Int32Array
    starts: Ints

    @classmethod
    def of(cls, count: int, pairs: Ints, sources: Int32Array, targets: Int32Array) -> Self:
        """Gather the links of `count` sentence pairs, given in any order and perhaps twice."""
        keys = (pairs << POSITION_BITS | sources) << POSITION_BITS | targets
        keys.sort(kind="stable")  # the quickest kind when the pairs are in order already
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return cls(
            (keys >> POSITION_BITS & MAX_POSITION).astype(np.int32),
            (keys & MAX_POSITION).astype(np.int32),
            starts_of(np.bincount(keys >> 2 * POSITION_BITS, minlength=count)),
        )

    @classmethod
    def joined(cls, parts: Sequence["Links"]) -> Self:
        fields = ((part.sources, part.targets, np.diff(part.starts)) for part in parts)
        sources, targets, sizes = map(np.concatenate, zip(*fields))
        return cls(sources, targets, starts_of(sizes))

    def jump_that_covers(self, share: float) -> int:
        """The length that this share of the source's jumps keep within, in the target's order."""
        some = self.select(np.arange(0, len(self), 1 + len(self) // _PAIRS_SAMPLED))
        pairs = some.pairs
        sources = some.sources[np.lexsort((some.sources, some.targets, pairs))]
        jumps = np.abs(np.diff(sources) - 1)[np.diff(pairs) == 0]
        return int(np.quantile(jumps, share)) if len(jumps) else 0

    @property
    def pairs(self) -> Ints:
        """The sentence pair of each link."""
        return owners_of(self.starts)

    def select(self, rows: Ints) -> "Links":
        items, starts = take_rows(self.starts, rows)
        return Links(self.sources[items], self.targets[items], starts)

    def part(self, rows: slice) -> "Links":
        starts = self.starts[rows.start : rows.stop + 1]
        span = slice(starts[0], starts[-1])
        return Links(self.sources[span], self.targets[span], starts - starts[0])

    def keeping(self, kept: Flags) -> "Links":
        """The same sentence pairs with only the flagged links."""
        (links,) = kept.nonzero()
        return Links(self.sources[links], self.targets[links], links.searchsorted(self.starts))

    def check_fit(self, source_lengths: Ints, target_lengths: Ints, name: str) -> None:
        """Refuse links that cannot belong to sentences of these lengths."""
        if len(self) != len(source_lengths):
            raise InputError(
                f"{name} has {counted(len(self), 'line')}, but the corpus has "
                f"{counted(len(source_lengths), 'sentence pair')}; each pair needs a line"
            )
        pairs = self.pairs
        outside = (self.sources >= source_lengths[pairs]) | (self.targets >= target_lengths[pairs])
        if outside.any():
            link = outside.argmax()
            pair = pairs[link]
            problem = (
                f"link {self.sources[link]}-{self.targets[link]} lies outside a pair of "
                f"{source_lengths[pair]} and {target_lengths[pair]} words; links are "
                "source-target, count from 0 and must come from the same tokens"
            )
            raise line_error(name, pair + 1, problem)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, pair: int) -> list[tuple[int, int]]:
        row = range(len(self))[pair]
        span = slice(self.starts[row], self.starts[row + 1])
        return list(zip(self.sources[span].tolist(), self.targets[span].tolist()))

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        links = list(zip(self.sources.tolist(), self.targets.tolist()))
        return (links[start:end] for start, end in pairwise(self.starts.tolist()))


def read_pharaoh(
    lines: Lines, corpus: tuple[Corpus, Corpus] | None = None, role: str = "the alignment"
) -> Links:
    """Read a file or a list of strings. Given the corpus, check that the links fit it."""
    read = read_lines(lines, role)
    tokens = Corpus.of(read.trimmed(len(corpus[0])) if corpus else read.texts)
    words = tokens.sentences.words
    pairs = owners_of(tokens.sentences.starts)
    ends = np.empty((2, len(tokens.vocabulary)), np.int32)
    for word, text in enumerate(tokens.vocabulary):
        match = _LINK.fullmatch(text)
        if not match or max(map(int, match.groups())) > MAX_POSITION:
            problem = f"{quoted(text)} is not a link; expected two word positions, such as 2-1"
            raise line_error(read.source, pairs[np.argmax(words == word)] + 1, problem)
        ends[:, word] = match.groups()
    links = Links.of(len(tokens), pairs, ends[0, words], ends[1, words])
    if corpus:
        links.check_fit(corpus[0].sentences.lengths, corpus[1].sentences.lengths, read.source)
    return links


def write_pharaoh(links: Links, path: FilePath) -> None:
    """Write the whole file or nothing, compressed if its suffix asks for that."""
    with writing(path) as file:
        file.writelines(pharaoh_blocks(links))


def pharaoh_blocks(links: Links) -> Iterator[bytes]:
    size = int(max(links.sources.max(initial=0), links.targets.max(initial=0))) + 1
    # A link is two pieces: the source, after a space unless it begins the line, then the rest.
    forms = ("{}", " {}", "-{}")
    pieces = Texts.of([*(form.format(number) for form in forms for number in range(size)), "\n"])
    for part in map(links.part, split_rows(links.starts, _LINKS_PER_BLOCK)):
        spaced = np.diff(part.pairs, prepend=-1) == 0
        chosen = np.stack([part.sources + size * spaced, part.targets + 2 * size], 1).ravel()
        yield pieces.take(np.insert(chosen, 2 * part.starts[1:], 3 * size)).compacted().data[:]
