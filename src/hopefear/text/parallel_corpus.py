"""Sentence pairs: reading them, and finding those that must not be trained on.

Nothing here drops a pair, so rows keep their numbers.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopefear.arrays import Flags, Hashes, Ints
from hopefear.errors import InputError, counted, line_error, listed, note, warn
from hopefear.hashing import EMPTY_HASH, combine
from hopefear.kernel import kernel
from hopefear.text.corpora import SEPARATOR, read_corpus
from hopefear.text.corpora.sheet import Sheet
from hopefear.text.files import Block, FilePath, read_blocks
from hopefear.text.segments import Segments
from hopefear.text.store import Texts
from hopefear.text.words import JOINS, Tokens, character_roles, split_words

Lines = FilePath | Iterable[str]
Columns = str | Sequence[str | int] | None

_RANGE = b"<range>"


@dataclass(frozen=True)
class ParallelText:
    source: Texts
    target: Texts
    source_name: str
    target_name: str
    lines: Ints  # where each pair stands in the user's files
    columns: Sequence[str] = ()  # the names of the two sides, if a file gives them

    def __len__(self) -> int:
        return len(self.source)

    @property
    def name(self) -> str:
        return " and ".join(dict.fromkeys((self.source_name, self.target_name)))

    def take(self, rows: Ints | slice) -> "ParallelText":
        source, target = self.source.take(rows), self.target.take(rows)
        return replace(self, source=source, target=target, lines=self.lines[rows])


def read_lines(lines: Lines, role: str) -> Segments:
    """Read a file, or take a list of strings, which messages will call `role`."""
    if isinstance(lines, str | os.PathLike):
        data = Block.joined(lines, read_blocks(lines)).data
        return Segments(str(lines), Texts.of_lines(data))
    return Segments(role, Texts.of(_strings(lines, role)))


def _strings(values: Iterable[object], role: str) -> Iterable[str]:
    for index, value in enumerate(values):
        if not isinstance(value, str):
            raise InputError(f"{role} must be strings, but item {index} is {type(value).__name__}")
        yield value


def read_parallel(
    source: Lines, target: Lines | None = None, columns: Columns = None, like: Sequence[str] = ()
) -> ParallelText:
    """Read two sides of equal length, or a file of both, or lines of `source ||| target`.

    Without `columns`, a file that has the columns `like` is read by those.
    """
    given = columns.split(",") if isinstance(columns, str) else columns
    names = None if given is None else [str(name).strip() for name in given]
    if names is not None and (len(names) != 2 or names[0] == names[1]):
        raise InputError("--columns takes the source's and the target's, such as de,en or 2,1")
    if target is None and isinstance(source, str | os.PathLike):
        if isinstance(found := read_corpus(source, names), Sheet):
            return _of_sheet(
                found, names or (like if like and all(map(found.named, like)) else None)
            )
        pairs = _split_sides(Segments(found.source, Texts.of_lines(found.data)))
        if names and names not in (["1", "2"], ["2", "1"]):
            raise InputError(f"{source} has `source ||| target` lines, whose columns are 1 and 2")
        is_reversed = names and names[0] == "2"
        return replace(pairs, source=pairs.target, target=pairs.source) if is_reversed else pairs
    if target is None:
        return _split_sides(read_lines(source, "the corpus"))
    one, other = read_lines(source, "the source"), read_lines(target, "the target")
    sources = one.trimmed(len(other.texts))
    targets = other.counted_as(len(sources), one.source, "line")
    return ParallelText(sources, targets, one.source, other.source, np.arange(len(sources)) + 1)


def _of_sheet(sheet: Sheet, columns: Sequence[str] | None) -> ParallelText:
    sides = sheet.sides(columns)
    titles = [sheet.title(own[0]) for own in sides]
    note(f"{sheet.source}: source from {titles[0]}, target from {titles[1]}")
    source, target = (Texts.of(sheet.texts(own)) for own in sides)
    lines = np.array([line for line, _ in sheet.rows], np.int64)
    return ParallelText(source, target, sheet.source, sheet.source, lines, titles)


def _split_sides(both: Segments) -> ParallelText:
    sources, targets = [], []
    for number, line in enumerate(both.texts.encoded(), 1):
        sides = line.split(SEPARATOR)
        if len(sides) != 2 and line.strip():
            problem = f"expected `source ||| target`, but ||| occurs {len(sides) - 1} times"
            raise line_error(both.source, number, f"{problem}; give the sides as two files")
        sources.append(sides[0].strip())
        targets.append(sides[-1].strip())
    texts = Texts.of_bytes(sources), Texts.of_bytes(targets)
    return ParallelText(*texts, both.source, both.source, np.arange(len(sources)) + 1)


def merge_ranges(pairs: ParallelText) -> ParallelText:
    """In Bibles, a line `<range>` says that its verse is part of the line above.

    The other side's verse moves up too, and both lines are left blank.
    """
    if _RANGE not in pairs.source.data and _RANGE not in pairs.target.data:
        return pairs
    sides = pairs.source.encoded(), pairs.target.encoded()
    opening = merged = 0
    for row, verses in enumerate(zip(*sides)):
        if all(verse.strip() != _RANGE for verse in verses):
            opening = row
            continue
        merged += 1
        for side, verse in zip(sides, verses):
            if verse.strip() != _RANGE:
                side[opening] = side[opening].rstrip() + b" " + verse
            side[row] = b""
    if merged:
        note(f"{pairs.name}: merged {counted(merged, '<range> line')} into the verses above")
    return replace(pairs, source=Texts.of_bytes(sides[0]), target=Texts.of_bytes(sides[1]))


def usable_pairs(
    source_lengths: Ints, target_lengths: Ints, limit: int, pairs: ParallelText
) -> Flags:
    """Mark the pairs with 1 to `limit` tokens on each side, and tell the user of the rest."""
    name = pairs.name
    empty: Flags = np.minimum(source_lengths, target_lengths) == 0
    long: Flags = ~empty & (np.maximum(source_lengths, target_lengths) > limit)
    if (empty | long).all():
        raise InputError(
            f"{name}: no usable sentence pairs: of {counted(len(empty), 'line')}, "
            f"{empty.sum():,} with an empty side and {long.sum():,} over {limit} tokens"
        )
    if empty.any():
        note(f"{name}: skipped {_pairs_at(pairs.lines[empty], 'with an empty side')}")
    if long.any():
        warn(f"{name}: skipped {_pairs_at(pairs.lines[long], f'over the limit of {limit} tokens')}")
    return ~(empty | long)


def _pairs_at(lines: Ints, fault: str) -> str:
    where = f"line{'s' if len(lines) > 1 else ''} {listed(lines)}"
    return f"{counted(len(lines), 'pair')} {fault} ({where})"


def leaked_pairs(
    training: ParallelText, source: Texts, references: Sequence[Texts], role: str
) -> Flags:
    """Mark the training pairs that are, spacing aside, a held-out source and its reference.

    `role` says what is held out, such as `development`.
    """
    leaked, found = same_pairs(training, source, references)
    if found:
        warn(
            f"{found:,} of {counted(len(source), f'{role} pair')} also occur in {training.name}; "
            f"training leaves out {counted(int(leaked.sum()), 'such line')}"
        )
    return leaked


def same_pairs(
    training: ParallelText, source: Texts, references: Sequence[Texts]
) -> tuple[Flags, int]:
    """Mark such pairs, and count the held-out sentences that have one."""
    known = _fingerprints(training.source, training.target)
    held_out = np.stack([_fingerprints(source, reference) for reference in references])
    same: Flags = np.isin(known, held_out) & (known != _fingerprints(*[Texts.of([""])] * 2))
    return same, int(np.isin(held_out, known[same]).any(axis=0).sum())


def _fingerprints(*sides: Texts) -> Hashes:
    keys = np.full(len(sides[0]), EMPTY_HASH)
    roles = character_roles(JOINS)
    for side in sides:
        _append_words(split_words(side, roles)[0], keys)
    return keys


@kernel
def _append_words(tokens: Tokens, keys: Hashes) -> None:
    for row in range(len(keys)):
        words = tokens.keys[tokens.starts[row] : tokens.starts[row + 1]]
        key = combine(keys[row], np.uint64(len(words)))
        for word in words:
            key = combine(key, word)
        keys[row] = key
