"""The rows of TSV and CSV, as programs and spreadsheets write them."""

import csv
import re
from collections.abc import Iterator

from hopefear.errors import line_error
from hopefear.text.files import MAX_LINE_BYTES

_QUOTED, _NEEDS_QUOTES = re.compile(r'"([^"]|"")*"'), re.compile(r'[",;]')


def cells_of(line: str, delimiter: str) -> list[str]:
    """A lenient reading of one line, to tell a table's layout from."""
    head = line[: csv.field_size_limit()].replace("\r", " ")
    cells = next(csv.reader([head], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def rows_of(
    source: str, lines: list[str], first_line: int, delimiter: str, is_quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its line. Unless TSV `is_quoted` for certain, its content decides."""
    if delimiter == "\t" and not is_quoted and _quotes_are_text(lines):
        yield from enumerate((line.split("\t") for line in lines), first_line)
        return
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first_line
    try:
        for cells in reader:
            yield number, cells
            number = first_line + reader.line_num
    except csv.Error as error:
        raise line_error(source, number, f"{error}; check the line's quotation marks") from None


def _quotes_are_text(lines: list[str]) -> bool:
    """Programs write TSV without quoting, while spreadsheets and pandas quote where they must."""
    tabs = next((line.count("\t") for line in lines if "\t" in line), 0)
    marked = [line for line in lines if '"' in line]
    opens_a_cell = (line for line in marked if line.startswith('"') or '\t"' in line)
    if any(line.count("\t") != tabs and line.count('"') % 2 for line in opens_a_cell):
        return False
    cells = [cell for line in marked for cell in line.split("\t") if '"' in cell]
    if all(map(_QUOTED.fullmatch, cells)):
        needless = [cell for cell in cells if not _NEEDS_QUOTES.search(cell[1:-1])]
        return not cells or (bool(needless) and not any('"' in cell[1:-1] for cell in cells))
    # A row whose last cell spans lines has all its tabs on the first, and none on the last.
    return not any("\t" not in line and line.endswith('"') for line in marked)
