"""A table of texts, with or without a header."""

from collections.abc import Sequence

from hopefear.text.corpora.sheet import SOURCE_FIELDS, TARGET_FIELDS, Sheet, is_called, is_language
from hopefear.text.fields import is_one_of
from hopefear.text.files import Block
from hopefear.text.tables import TITLE_LINES, delimiter_of, has_quoting, split_table

_SAMPLE_LINES = 200
_SIDES = (*SOURCE_FIELDS, *TARGET_FIELDS)


def read_delimited(block: Block, columns: Sequence[str] | None, has_notes: bool = False) -> Sheet:
    """Blank rows, and any title above a header, are left out."""
    sample = [line for line in block.sample().lines()[:_SAMPLE_LINES] if line.strip()]
    delimiter = delimiter_of(sample)
    is_quoted = len(sample) > 1 and all(line.endswith('"') for line in sample)
    table = split_table(block, delimiter, is_quoted or has_quoting([block], delimiter))
    rows = list(table.take(table.widths > 0))
    sheet = _under_header(Sheet(block.source, [], rows), columns)
    # A further tab opens a note, but a further comma may be part of the text.
    return sheet if has_notes and delimiter == "\t" else sheet.rectangular()


def _under_header(sheet: Sheet, columns: Sequence[str] | None) -> Sheet:
    for at, (_, cells) in enumerate(sheet.rows[:TITLE_LINES]):
        names = [cell.strip() for cell in cells]
        if _is_header(names, columns):
            return Sheet(sheet.source, names, [x for x in sheet.rows[at + 1 :] if x[1] != cells])
        if sum(map(bool, names)) > 1 and not names[0].endswith(":"):
            break
    return sheet


def _is_header(names: list[str], columns: Sequence[str] | None) -> bool:
    wanted = [name for name in columns or () if not name.isdecimal()]
    if wanted and all(any(is_called(own, name) for own in names) for name in wanted):
        return True
    known = {x for x in names if is_one_of(x, _SIDES) or is_language(x)}
    return len(known) > 1
