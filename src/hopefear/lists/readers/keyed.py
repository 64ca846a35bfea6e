"""Files of `key value` lines, read as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np

from hopefear.errors import InputError, line_error, listed
from hopefear.files.decimals import parse_numbers
from hopefear.files.lines import read_whole
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.lists.numbers import feature_value
from hopefear.runtime.arrays import Bytes, Flags, Floats, Hashes, IntMatrix, Ints, starts_of
from hopefear.runtime.hashing import index_of, number_distinct, rows_in
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.text.store import Texts

_LAST_SPACE = 0x3000


@dataclass(frozen=True)
class Archive:
    """A row for each line that is not blank. Both columns view one buffer."""

    keys: Texts
    values: Texts
    paths: Sequence[Path]
    files: Ints  # each row's, among the paths
    lines: Ints
    by_file: bool  # each file has keys of its own, so another may repeat them

    @classmethod
    def read(cls, paths: Sequence[Path], by_file: bool = False) -> Self:
        parts = [read_whole(path).data for path in paths]
        lines = Texts.of_lines(b"".join(parts))
        spans = np.empty((4, len(lines)), np.int64)
        _split(lines.array, lines.starts, lines.ends, _spaces(), spans)
        (rows,) = (spans[0] < spans[1]).nonzero()
        firsts = lines.starts.searchsorted(starts_of(list(map(len, parts))))
        files = firsts.searchsorted(rows, "right") - 1
        keys, values = (Texts(lines.data, *spans[at : at + 2]).take(rows) for at in (0, 2))
        return cls(keys, values, paths, files, rows - firsts[files] + 1, by_file)

    @cached_property
    def identities(self) -> Hashes:
        keys = self.keys.hashes()
        return keys * (2 * self.files + 1).astype(np.uint64) if self.by_file else keys

    def error(self, row: int, problem: str) -> InputError:
        return line_error(self.paths[self.files[row]], self.lines[row], problem)

    def without_repeats(self) -> Self:
        """Itself, or an error for the first key that comes again."""
        numbers, firsts = number_distinct(self.identities)
        if len(firsts) == len(numbers):
            return self
        row = int((firsts[numbers] != np.arange(len(numbers))).argmax())
        first = firsts[numbers[row]]
        place = f"line {self.lines[first]} of {self.paths[self.files[first]]}"
        raise self.error(row, f"{self.keys[row]} is on {place} too")

    def numbers_for(self, texts: "Archive", name: str, lenient: bool) -> Floats:
        """Its value for each text. Every value needs a text; a text needs one unless `lenient`."""
        places = rows_in(index_of(texts.identities), self.identities)
        if (places < 0).any():
            raise self._lacked_by(texts, places < 0, "")
        is_missing = np.bincount(places, minlength=len(texts.keys)) == 0
        if is_missing.any() and not lenient:
            raise texts._lacked_by(self, is_missing, "; add it, or pass --missing worst")
        values = parse_numbers(self.values)
        for row in np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE)).tolist():
            where = self.paths[self.files[row]], self.lines[row]
            values[row] = feature_value(self.values[row], name, *where, lenient)
        column = np.full(len(texts.keys), np.nan)
        column[places] = values
        return column

    def _lacked_by(self, other: "Archive", rows: Flags, remedy: str) -> InputError:
        file = self.files[rows.argmax()]
        keys = listed(sorted(self.keys.take(np.flatnonzero(rows & (self.files == file)))))
        theirs = other.paths[file if len(other.paths) == len(self.paths) else 0]
        return InputError(f"{theirs} has no line for {keys} of {self.paths[file]}{remedy}")

    def unwrapped(self, function: bytes) -> Self:
        """With its first argument in place of each value that is a call of this function."""
        data, starts, ends = self.values.array, self.values.starts, self.values.ends
        is_call = (ends - starts > len(function) + 1) & (data[ends - 1] == ord(")"))
        for at, byte in enumerate(function + b"("):
            is_call &= data.take(starts + at, mode="clip") == byte
        (stops,) = ((data == ord(",")) | (data == ord(")"))).nonzero()
        starts, ends = starts + is_call * (len(function) + 1), ends.copy()
        ends[is_call] = stops[stops.searchsorted(starts[is_call])]
        return replace(self, values=Texts(self.values.data, starts, ends))


@cache
def _spaces() -> Flags:
    """By code point. The last stands for all higher ones."""
    return np.strings.isspace(np.arange(_LAST_SPACE + 2, dtype=np.uint32).view("U1"))


@kernel
def _split(data: Bytes, starts: Ints, ends: Ints, spaces: Flags, spans: IntMatrix) -> None:
    """As `str.split(maxsplit=1)` on each stripped line: the key's span, then the value's."""
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        for part in range(3):
            # Pass the spaces before the key, then the key, then the spaces after it.
            while at < end and _is_space(data, at, spaces) == (part != 1):
                at += 1
                while data[at] & 0xC0 == 0x80:
                    at += 1
            spans[part, row] = at
        while at < end:
            last = end - 1
            while data[last] & 0xC0 == 0x80:
                last -= 1
            if not _is_space(data, last, spaces):
                break
            end = last
        spans[3, row] = end


@inlined
def _is_space(data: Bytes, at: int, spaces: Flags) -> bool:
    code = as_int(data[at])
    if code >= 0xF0:
        return False
    if code >= 0xE0:
        code = (code & 0xF) << 12 | (as_int(data[at + 1]) & 0x3F) << 6 | as_int(data[at + 2]) & 0x3F
    elif code >= 0xC0:
        code = (code & 0x1F) << 6 | as_int(data[at + 1]) & 0x3F
    return bool(spaces[min(code, len(spaces) - 1)])
