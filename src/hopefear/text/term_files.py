"""Glossaries and dictionaries: a source term and its translation on each line."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hopefear.errors import InputError, line_error, quoted
from hopefear.text.files import FilePath, filled_lines, read_blocks

Terms = FilePath | Mapping[str, str] | Iterable[tuple[str, str]]


class Term(NamedTuple):
    source: str
    target: str
    file: str
    line: int


def read_terms(terms: Terms, role: str) -> list[Term]:
    """Columns after the second are notes. `role` names terms that are given in memory."""
    if not isinstance(terms, str | os.PathLike):
        pairs = list(terms.items() if isinstance(terms, Mapping) else terms)
        if not all(len(pair) == 2 and all(isinstance(x, str) for x in pair) for pair in pairs):
            raise InputError(f"{role} must be a path, or pairs of strings")
        return [Term(source, target, role, at) for at, (source, target) in enumerate(pairs, 1)]
    found = []
    for number, line in filled_lines(read_blocks(terms)):
        cells = [_unquoted(cell.strip()) for cell in line.split("\t")]
        if len(cells) < 2 or not all(cells[:2]):
            problem = f"expected a term, a tab and its translation, but found {quoted(line)}"
            raise line_error(terms, number, problem)
        found.append(Term(cells[0], cells[1], str(terms), number))
    return found


def _unquoted(cell: str) -> str:
    """Spreadsheets put quotes around a cell that holds any, or around every cell."""
    inner = cell[1:-1]
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if is_quoted else cell
