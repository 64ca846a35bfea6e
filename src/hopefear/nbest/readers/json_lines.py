"""One JSON object per candidate and line."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from hopefear.errors import line_error, quoted
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.readers.numbers import to_number
from hopefear.nbest.readers.records import ABSENT, Records, candidates_of
from hopefear.text.files import Block, filled_lines


def read_json_lines(blocks: Iterator[Block]) -> Candidates:
    first = next(blocks)
    records = Records(first.source)
    for block in chain([first], blocks):
        lines = dict(filled_lines([block]))
        records.extend(lines, [_parse(block.source, *line) for line in lines.items()])
    return candidates_of(records, typed_numbers)


def typed_numbers(records: Records, name: str) -> list[Any] | None:
    """A field is a feature if any record has a number in it. Booleans are labels, not scores."""
    column = records.columns[name]
    kinds = set(map(type, column))
    if not any(issubclass(kind, int | float | np.number) for kind in kinds - {bool}):
        return None
    if str not in kinds:
        return column
    return [
        value if value is ABSENT or (number := to_number(str(value))) is None else number
        for value in column
    ]


def _parse(source: str, number: int, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise line_error(source, number, f"not JSON: {getattr(error, 'msg', error)}") from None
    if not isinstance(record, dict):
        raise line_error(source, number, f"expected a JSON object but found {quoted(line)}")
    return record
