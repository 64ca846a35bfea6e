"""Glossaries and dictionaries: a source term and its translation on each row."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hopefear.errors import InputError, line_error, note, quoted
from hopefear.text.corpora.delimited import read_delimited
from hopefear.text.files import FilePath, read_whole

Terms = FilePath | Mapping[str, str] | Iterable[tuple[str, str]]


class Term(NamedTuple):
    source: str
    target: str
    file: str
    line: int


def read_terms(terms: Terms, role: str) -> list[Term]:
    """Further columns are notes. `role` names terms that are given in memory."""
    if not isinstance(terms, str | os.PathLike):
        pairs = list(terms.items() if isinstance(terms, Mapping) else terms)
        if not all(len(pair) == 2 and all(isinstance(x, str) for x in pair) for pair in pairs):
            raise InputError(f"{role} must be a path, or pairs of strings")
        return [Term(source, target, role, at) for at, (source, target) in enumerate(pairs, 1)]
    sheet = read_delimited(read_whole(terms), None, has_notes=True)
    columns = [own[0] for own in sheet.usual_sides() or [[0], [1]]]
    if sheet.names:
        note(f"{terms}: terms from {sheet.title(columns[0])} to {sheet.title(columns[1])}")
    found = []
    for number, cells in sheet.rows:
        source, target = ("".join(cells[at : at + 1]).strip() for at in columns)
        if not source or not target:
            row = quoted(" ".join(cells))
            raise line_error(terms, number, f"expected a term, a tab and its translation: {row}")
        found.append(Term(source, target, str(terms), number))
    return found
