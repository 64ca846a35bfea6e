"""Rows of texts under column names, and which two columns are the source and the target."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from locale import locale_alias
from typing import Self

from hopefear.errors import InputError, counted, line_error, listed
from hopefear.files.fields import ID_FIELDS, find_field, is_one_of
from hopefear.options.types import Columns

SOURCE_FIELDS = ("source", "src", "source_text", "source_sentence", "original", "input", "term")
TARGET_FIELDS = (
    "target", "tgt", "trg", "target_text", "target_sentence", "translation", "reference", "output",
)  # fmt: skip
_ROWS_SAMPLED = 1000
# What follows a language's name in that of a region or script of it, unlike `de_notes` or `en_id`.
_VARIETY = re.compile(r"[a-z]+([-_](?!id$)([a-z]{2}|\d{3}|latn|cyrl|arab|han[st])([-_].*)?| \(.*)?")
# Python's table of locales has the English names of most other common languages.
_CODES = {"chinese": "zh", "hindi": "hi", "ukrainian": "uk", "vietnamese": "vi"}


@dataclass(frozen=True)
class Sheet:
    source: str
    names: Sequence[str]  # empty without a header
    rows: Sequence[tuple[int, Sequence[str]]]  # each with its line
    target_language: str = ""  # of the column `target`, if the file says
    tagged_rows: Sequence[tuple[int, Sequence[str]]] = ()  # all rows again, if any has inline codes

    @classmethod
    def of_records(
        cls, source: str, records: Sequence[tuple[int, Mapping[str, str]]], first: str = ""
    ) -> Self:
        """Columns are in order of appearance, after the one for the language `first`."""
        names = list(dict.fromkeys(name for _, record in records for name in record))
        names.sort(key=lambda name: (not is_called(name, first), name.lower() != first.lower()))
        return cls(source, names, [(at, [row.get(x, "") for x in names]) for at, row in records])

    def rectangular(self) -> Self:
        """A row of another width has lost or gained a separator, and so its sides are unsure."""
        widths = [len(cells) for _, cells in self.rows[:_ROWS_SAMPLED]] or [0]
        width = len(self.names) or max(sorted(set(widths)), key=widths.count)
        for line, cells in self.rows:
            lacking = self.names[len(cells) :] if self.names else range(len(cells), width)
            if any(lacking) or any(map(str.strip, cells[width:])):
                problem = f"{counted(len(cells), 'field')} where the other rows have {width}"
                raise line_error(self.source, line, f"{problem}; correct or remove the line")
        padded = [(at, [*cells, *[""] * width][:width]) for at, cells in self.rows]
        return replace(self, rows=padded)

    def cells(self, columns: Sequence[int]) -> Iterator[str]:
        """Each row's text in the first of these columns that has one."""
        return (next((row[x] for x in columns if row[x].strip()), "") for _, row in self.rows)

    def texts(self, columns: Sequence[int]) -> list[str]:
        """As `cells`, each on one line."""
        return [x.replace("\r", " ").replace("\n", " ").strip(" \t") for x in self.cells(columns)]

    def named(self, name: str) -> list[int]:
        """The columns for a name, a number from 1, or a language with all of its regions."""
        exact = [at for at, each in enumerate(self.names) if each.lower() == name.lower()]
        numbers = [at for at in range(self._width) if str(at + 1) == name]
        related = [x for x, each in enumerate(self.names) if is_called(each, name)]
        varieties = [x for x in related if is_language(name) and _is_variety(self.names[x])]
        return list(dict.fromkeys(exact + varieties)) or numbers or related

    def sides(self, columns: Sequence[str] | None, like: Sequence[str] = ()) -> list[list[int]]:
        """The columns of the source, and those of the target.

        `like` has the corpus's names for them, which are surer than numbers or any guess.
        """
        if columns is None or all(map(str.isdecimal, columns)):
            columns = self.matching(like) or columns
        sides = self._guessed() if columns is None else self._chosen(columns)
        titles = list(map(self.title, sides))
        ours, theirs = _languages_in(titles), _languages_in(like)
        is_crossed = any(x == y and is_language(x) for x, y in zip(ours, reversed(theirs)))
        if is_crossed and len(set(theirs)) == 2:
            raise InputError(
                f"{self.source} goes from {titles[0]} to {titles[1]}, but the corpus from "
                f"{like[0]} to {like[1]}; name the source's and the target's with --columns"
            )
        return sides

    def matching(self, like: Sequence[str]) -> Sequence[str] | None:
        """Names for two sides that are called `like`, or else are in those languages."""
        for names in (like, _languages_in(like)):
            if len(set(names)) == 2 and all(map(self.named, names)):
                return names
        return None

    def _chosen(self, columns: Sequence[str]) -> list[list[int]]:
        found = list(map(self.named, columns))
        # With `en,en-GB`, the region is the second side's alone.
        narrow = min(found, key=len)
        sides = [side if side is narrow else [x for x in side if x not in narrow] for side in found]
        for name, side in zip(columns, sides):
            if not side:
                raise InputError(f"{self.source} has no column {name} among {self._listed()}")
            if len(side) > 1 and not all(_is_variety(self.names[x]) for x in side):
                raise self._several(side)
        return sides

    def _guessed(self) -> list[list[int]]:
        if by_name := self._usual_sides():
            return by_name
        worded = self.text_columns()
        by_language: dict[str, list[int]] = {}
        for at in worded:
            if self.names and is_language(self.names[at]):
                by_language.setdefault(language_of(self.names[at]), []).append(at)
        if len(by_language) == 2 and all(map(self._are_one_side, by_language.values())):
            return list(by_language.values())
        if len(worded) > 2:
            raise self._several(worded)
        if len(worded) < 2:
            raise line_error(
                self.source,
                self.rows[0][0] if self.rows else 1,
                "no sentence pairs; expected two columns of text or lines of `source ||| target`, "
                "or else the translations or references in a second file",
            )
        return [worded[:1], worded[1:]]

    def _usual_sides(self) -> list[list[int]] | None:
        source, target = (
            [at for at, name in enumerate(self.names) if is_one_of(name, usual)]
            for usual in (SOURCE_FIELDS, TARGET_FIELDS)
        )
        if not source or not target:
            return None
        if len(source) == len(target) == 1:
            return [source, target]
        # Beside `input` or `term`, a `source` says where the row is from, unless it has a `target`.
        plain = [find_field(self.names, x) for x in (SOURCE_FIELDS[:4], TARGET_FIELDS[:5])]
        if not all(plain):
            raise self._several(sorted(source + target))
        return [[self.names.index(name)] for name in plain if name]

    def _are_one_side(self, columns: list[int]) -> bool:
        """Regions of a language are, if no row has to choose among them."""
        filled = (sum(bool(cells[x]) for x in columns if x < len(cells)) for _, cells in self.rows)
        are_varieties = all(_is_variety(self.names[x]) for x in columns)
        return len(columns) == 1 or (are_varieties and max(filled) == 1)

    def _several(self, columns: list[int]) -> InputError:
        return InputError(
            f"{self.source} has text in the columns {self._listed(columns)}; "
            "name the source's and the target's with --columns"
        )

    def text_columns(self) -> list[int]:
        return [at for at in range(self._width) if self._is_text(at)]

    def title(self, side: list[int]) -> str:
        name = self.names[side[0]] if self.names else ""
        return language_of(name) if len(side) > 1 else name or f"column {side[0] + 1}"

    def described(self, side: list[int]) -> str:
        return " or ".join(self.title([column]) for column in side)

    @property
    def _width(self) -> int:
        return len(self.names or (self.rows[0][1] if self.rows else ()))

    def _is_text(self, column: int) -> bool:
        cells = (row[column] for _, row in self.rows if column < len(row))
        if self.names and self._width > 2 and is_one_of(self.names[column], ID_FIELDS[:-2]):
            # `id` is also Indonesian.
            return is_language(self.names[column]) and any(" " in x.strip() for x in cells)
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


def _languages_in(names: Sequence[str]) -> list[str]:
    return [language_of(name) if is_language(name) else name for name in names]


def _is_variety(name: str) -> bool:
    return bool(_VARIETY.fullmatch(name.lower()))


def _code(language: str) -> str:
    is_name = len(language) > 3 and language.isalpha()
    locale = _CODES.get(language) or locale_alias.get(language, language)
    return re.split("[_.]", locale)[0] if is_name else language


@cache
def _languages() -> set[str]:
    return set(map(language_of, locale_alias)) - {"c", "C"}
