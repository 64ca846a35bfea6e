"""Glossaries and dictionaries: a source term and its translation on each row."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hopefear.errors import InputError, line_error, note, quoted
from hopefear.files.corpora.delimited import read_delimited
from hopefear.files.corpora.sheet import column_names, is_language
from hopefear.files.lines import read_whole
from hopefear.options.types import Columns, Terms


class Term(NamedTuple):
    source: str
    target: str
    file: str
    line: int


def read_terms(
    terms: Terms, role: str, columns: Columns = None, like: Sequence[str] = ()
) -> list[Term]:
    """Without `columns`, a header is searched for the languages `like`, the corpus's own.

    Further columns are notes. `role` names terms that are given in memory.
    """
    if not isinstance(terms, str | os.PathLike):
        pairs = list(terms.items() if isinstance(terms, Mapping) else terms)
        if not all(len(pair) == 2 and all(isinstance(x, str) for x in pair) for pair in pairs):
            raise InputError(f"{role} must be a path, or pairs of strings")
        return [Term(source, target, role, at) for at, (source, target) in enumerate(pairs, 1)]
    names = column_names(columns)
    sheet = read_delimited(read_whole(terms), names, like, has_notes=True)
    if names or sheet.names:
        sides = sheet.sides(names, () if names else like)
    else:
        # Rows may be numbered.
        sides = [[1], [2]] if sheet.text_columns()[:2] == [1, 2] else [[0], [1]]
    if sheet.names or sides[0] != [0]:
        note(f"{terms}: terms from {sheet.described(sides[0])} to {sheet.described(sides[1])}")
    found = []
    for number, cells in sheet.rows:
        source, target = (_first_filled(cells, side) for side in sides)
        if source and target:
            found.append(Term(source, target, str(terms), number))
        elif sum(map(is_language, sheet.names)) <= 2:  # among many languages, gaps are usual
            row = quoted(" ".join(cells))
            problem = f"expected a term, a tab or comma, and its translation, but found {row}"
            raise line_error(terms, number, problem)
    return found


def _first_filled(cells: Sequence[str], columns: list[int]) -> str:
    return next(filter(None, (cells[at].strip() for at in columns if at < len(cells))), "")
