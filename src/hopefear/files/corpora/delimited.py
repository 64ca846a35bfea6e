"""A table of texts, with or without a header."""

from collections.abc import Sequence

from hopefear.errors import line_error, listed, warn
from hopefear.files.corpora.sheet import SOURCE_FIELDS, TARGET_FIELDS, Sheet, is_called, is_language
from hopefear.files.dialects import Header, dialect_of, possible_headers
from hopefear.files.fields import is_one_of
from hopefear.files.lines import Block
from hopefear.files.tables import read_table

_SAMPLE_LINES = 200
_SIDES = (*SOURCE_FIELDS, *TARGET_FIELDS)
_LONGEST_CODE = 3
# These are far likelier to be a header than a word or its translation.
_USUAL_NAMES = {
    *_SIDES, "ar", "cs", "de", "en", "es", "fr", "ja", "ko", "nl", "pl", "pt", "ru", "sv", "tr",
    "uk", "vi", "zh",
}  # fmt: skip


def read_delimited(
    block: Block, columns: Sequence[str] | None, like: Sequence[str], has_notes: bool = False
) -> Sheet:
    """Blank rows, and any title above a header, are left out. `like` are the corpus's columns."""
    dialect = dialect_of(block)
    wanted = [name for name in columns or () if not name.isdecimal()]
    # Names of languages are also words, so they cannot settle the delimiter.
    if header := _find_header(block, dialect.delimiter, wanted):
        block, dialect = block.from_line(header.line), header.dialect
    table = read_table(block, dialect)
    rows = list(table.without(table.blank_rows()))
    sheet = Sheet(block.source, [], rows)
    if header:
        names = [cell.strip() for cell in rows[0][1]]
        sheet = Sheet(block.source, names, [row for row in rows if row[1] != rows[0][1]])
        if not _has_all(names, wanted) and not sheet.matching(like):
            _check_not_words(sheet, header.line)
    # A further tab opens a note, but a further comma may be part of the text.
    return sheet if has_notes and dialect.delimiter == "\t" else sheet.rectangular()


def _find_header(block: Block, delimiter: str, wanted: list[str]) -> Header | None:
    for header in possible_headers(block, delimiter):
        names = header.names
        known = {x.lower() for x in names if is_one_of(x, _SIDES) or is_language(x)}
        if _has_all(names, wanted) or len(known) > 1:
            return header
        if sum(map(bool, names)) > 1 and not names[0].endswith(":"):
            if any(len(name) > _LONGEST_CODE for name in known):
                warn(
                    f"{block.source}, line {header.line}: {listed(names)} is read as text; "
                    "if it is a header, name two of its columns with --columns"
                )
            break
    return None


def _has_all(names: list[str], wanted: list[str]) -> bool:
    return bool(wanted) and all(any(is_called(x, name) for x in names) for name in wanted)


def _check_not_words(sheet: Sheet, line: int) -> None:
    """In a word list, `an`, `am` is as likely a pair as it is Aragonese and Amharic."""
    names = [name.lower() for name in sheet.names if name]
    if len(names) > 2 or max(map(len, names)) > _LONGEST_CODE or {*names} <= _USUAL_NAMES:
        return
    firsts = [cells[0] for _, cells in sheet.rows[:_SAMPLE_LINES]]
    if 2 * sum(len(cell.split()) == 1 for cell in firsts) <= len(firsts):
        return
    doubt = line_error(
        sheet.source,
        line,
        f"{listed(names)} may be language codes or words; name them with --columns, "
        "or put a header such as `source`, `target` above them",
    )
    if _USUAL_NAMES.isdisjoint(names):
        raise doubt
    warn(f"{doubt}. They are taken for a header")
