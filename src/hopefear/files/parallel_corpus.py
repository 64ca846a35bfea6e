"""Reading sentence pairs. Nothing here drops one, so rows keep their numbers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from hopefear.errors import InputError, line_error, note
from hopefear.files.corpora import SEPARATOR, read_corpus
from hopefear.files.corpora.sheet import Sheet, column_names, is_language
from hopefear.files.lines import is_path, read_whole
from hopefear.files.segments import Segments
from hopefear.options.types import Columns, Lines
from hopefear.runtime.arrays import Ints
from hopefear.text.store import Texts


@dataclass(frozen=True)
class ParallelText:
    source: Texts
    target: Texts
    source_name: str
    target_name: str
    lines: Ints  # where each pair stands in the user's files
    columns: Sequence[str] = ()  # the names of the two sides, if a header or the suffixes give them
    # For the model's memory: some pairs again, with their line breaks, or inline codes as tags.
    with_layout: Sequence[tuple[str, str]] = ()
    tagged: Sequence[Texts] = ()  # both sides again with those tags, if any pair has them

    def __len__(self) -> int:
        return len(self.source)

    @property
    def name(self) -> str:
        return " and ".join(dict.fromkeys((self.source_name, self.target_name)))

    def take(self, rows: Ints | slice) -> "ParallelText":
        source, target = self.source.take(rows), self.target.take(rows)
        tagged = [side.take(rows) for side in self.tagged]
        return replace(self, source=source, target=target, lines=self.lines[rows], tagged=tagged)


def read_lines(lines: Lines, role: str) -> Segments:
    """Read a file, or take a list of strings, which messages will call `role`."""
    if isinstance(lines, str | os.PathLike):
        data = read_whole(lines).data
        return Segments(str(lines), Texts.of_lines(data))
    return Segments(role, Texts.checked(lines, role))


def read_parallel(
    source: Lines,
    target: Lines | None = None,
    columns: Columns = None,
    like: Sequence[str] = (),
    with_codes: bool = False,
) -> ParallelText:
    """Read two sides of equal length, or a file of both, or lines of `source ||| target`.

    Unless `columns` are names, a file that has the columns `like` is read by those. `with_codes`
    asks for the inline codes of TMX and XLIFF.
    """
    names = column_names(columns)
    if names is not None and (target is not None or not is_path(source)):
        raise InputError("--columns chooses within one file of both sides, and there is none")
    if target is None and isinstance(source, str | os.PathLike):
        if isinstance(found := read_corpus(source, names, like, with_codes), Sheet):
            return _of_sheet(found, found.sides(names, like))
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
    suffixes = [_language_suffix(each.source) for each in (one, other)]
    lines = np.arange(len(sources)) + 1
    return ParallelText(sources, targets, one.source, other.source, lines, suffixes * all(suffixes))


def _language_suffix(name: str) -> str:
    """As in `corpus.de.gz`."""
    return next(filter(is_language, reversed(Path(name).name.split(".")[1:])), "")


def _of_sheet(sheet: Sheet, sides: list[list[int]]) -> ParallelText:
    titles, described = list(map(sheet.title, sides)), list(map(sheet.described, sides))
    note(f"{sheet.source}: source from {described[0]}, target from {described[1]}")
    source, target = (Texts.of(sheet.texts(side)) for side in sides)
    lines = np.array([line for line, _ in sheet.rows], np.int64)
    if is_language(sheet.target_language):
        titles = [sheet.target_language if each == "target" else each for each in titles]
    with_tags = replace(sheet, rows=sheet.tagged_rows)
    tagged = [Texts.of(with_tags.texts(side)) for side in sides if sheet.tagged_rows]
    coded = (pair for pair, plain in zip(zip(*tagged), source) if pair[0] != plain)
    wrapped = (pair for pair in zip(*map(sheet.cells, sides)) if "\n" in "".join(pair).strip())
    with_layout = [pair for pair in chain(coded, wrapped) if all(pair)]
    names = sheet.source, sheet.source
    return ParallelText(source, target, *names, lines, titles, with_layout, tagged)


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
