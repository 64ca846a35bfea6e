"""Rows of texts under column names, and which two columns are the source and the target."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from locale import locale_alias
from typing import Self

from hopefear.errors import InputError, counted, line_error, listed
from hopefear.text.fields import ID_FIELDS, find_field, is_one_of

SOURCE_FIELDS = ("source", "src", "source_text", "source_sentence", "original", "input", "term")
TARGET_FIELDS = (
    "target", "tgt", "trg", "target_text", "target_sentence", "translation", "reference", "output",
)  # fmt: skip
Columns = str | Sequence[str | int] | None
_ROWS_SAMPLED = 1000
# Python's table of locales has the English names of most other common languages.
_CODES = {"chinese": "zh", "hindi": "hi", "ukrainian": "uk", "vietnamese": "vi"}


@dataclass(frozen=True)
class Sheet:
    source: str
    names: Sequence[str]  # empty without a header
    rows: Sequence[tuple[int, Sequence[str]]]  # each with its line

    @classmethod
    def of_records(
        cls, source: str, records: Sequence[tuple[int, Mapping[str, str]]], first: str = ""
    ) -> Self:
        """Columns are in order of appearance, after the one for the language `first`."""
        names = list(dict.fromkeys(name for _, record in records for name in record))
        names.sort(key=lambda name: (not is_called(name, first), name.lower() != first.lower()))
        return cls(source, names, [(at, [own.get(x, "") for x in names]) for at, own in records])

    def rectangular(self) -> Self:
        """A row of another width has lost or gained a separator, and so its sides are unsure."""
        widths = [len(cells) for _, cells in self.rows[:_ROWS_SAMPLED]] or [0]
        width = len(self.names) or max(sorted(set(widths)), key=widths.count)
        for line, cells in self.rows:
            lacking = self.names[len(cells) :] if self.names else range(len(cells), width)
            if any(lacking) or any(map(str.strip, cells[width:])):
                problem = f"{counted(len(cells), 'field')} where the other rows have {width}"
                raise line_error(self.source, line, f"{problem}; correct or remove the line")
        return replace(
            self, rows=[(at, [*cells, *[""] * width][:width]) for at, cells in self.rows]
        )

    def texts(self, columns: Iterable[int]) -> list[str]:
        """Each row's text in the first of these columns that has one, on one line."""
        own = list(columns)
        found = (next((cells[x] for x in own if cells[x].strip()), "") for _, cells in self.rows)
        return [text.replace("\r", " ").replace("\n", " ").strip(" \t") for text in found]

    def named(self, name: str) -> list[int]:
        """The columns for a name, a number from 1, or a language with any of its regions."""
        exact = [at for at, own in enumerate(self.names) if own.lower() == name.lower()]
        numbers = [at for at in range(self._width) if str(at + 1) == name]
        return exact or numbers or [x for x, own in enumerate(self.names) if is_called(own, name)]

    def sides(self, columns: Sequence[str] | None) -> list[list[int]]:
        """The columns of the source, and those of the target."""
        if columns is not None:
            found = list(map(self.named, columns))
            for name in (name for name, own in zip(columns, found) if not own):
                raise InputError(f"{self.source} has no column {name} among {self._listed()}")
            return found
        if by_name := self.usual_sides():
            return by_name
        worded = [at for at in range(self._width) if self._is_text(at)]
        languages = [at for at in worded if self.names and is_language(self.names[at])]
        worded = languages if len(languages) == 2 else worded
        if len(worded) > 2:
            raise InputError(
                f"{self.source} has text in the columns {self._listed(worded)}; "
                "name the source's and the target's with --columns"
            )
        if len(worded) < 2:
            raise line_error(
                self.source,
                self.rows[0][0] if self.rows else 1,
                "no sentence pairs; expected two columns of text or lines of `source ||| target`, "
                "or else the translations or references in a second file",
            )
        return [worded[:1], worded[1:]]

    def usual_sides(self) -> list[list[int]] | None:
        found = [find_field(self.names, usual) for usual in (SOURCE_FIELDS, TARGET_FIELDS)]
        return [[self.names.index(x)] for x in found if x] if all(found) else None

    def title(self, column: int) -> str:
        return (self.names[column] if self.names else "") or f"column {column + 1}"

    @property
    def _width(self) -> int:
        return len(self.names or (self.rows[0][1] if self.rows else ()))

    def _is_text(self, column: int) -> bool:
        if self.names and self._width > 2 and is_one_of(self.names[column], ID_FIELDS[:-2]):
            return False
        cells = (own[column] for _, own in self.rows if column < len(own))
        return any(any(map(str.isalpha, cell)) for cell in cells)

    def _listed(self, columns: Iterable[int] | None = None) -> str:
        chosen = range(self._width) if columns is None else columns
        return listed(((self.names[x] if self.names else "") or x + 1 for x in chosen), 20)


def column_names(columns: Columns) -> list[str] | None:
    given = columns.split(",") if isinstance(columns, str) else columns
    names = None if given is None else [str(name).strip() for name in given]
    if names is not None and (len(names) != 2 or names[0] == names[1]):
        raise InputError("--columns takes the source's and the target's, such as de,en or 2,1")
    return names


def is_called(column: str, name: str) -> bool:
    """Whether the column has this name, or is this language or a region of it."""
    return name.lower() == column.lower() or _code(name.lower()) == language_of(column)


def is_language(name: str) -> bool:
    return language_of(name) in _languages()


def language_of(name: str) -> str:
    return _code(re.split(r"[-_]| \(", name.lower())[0])


def _code(language: str) -> str:
    is_name = len(language) > 3 and language.isalpha()
    locale = _CODES.get(language) or locale_alias.get(language, language)
    return re.split("[_.]", locale)[0] if is_name else language


@cache
def _languages() -> set[str]:
    return set(map(language_of, locale_alias)) - {"c", "C"}
