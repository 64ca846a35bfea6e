"""JSON from a file. Arrow reads blocks of flat lines as tables, on every core."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from hopefear.files.fields import Batch, is_json_lines, json_batches, json_lines_of
from hopefear.files.lines import Block, peeked
from hopefear.lists.candidates import Candidates
from hopefear.lists.readers.frames import frame_columns, without_losers
from hopefear.lists.readers.nested import FlatRows, flat_columns, read_nested
from hopefear.lists.readers.records import text_and_id
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.parallel import Workers

_LARGEST_EXACT = 2**53


def read_json(
    source: str, blocks: Iterator[Block], reading: ReaderOptions, workers: Workers
) -> Candidates:
    first, blocks = peeked(blocks)
    if not is_json_lines(first):
        return read_nested(source, json_batches(blocks), reading)
    # The first block shows whether lines are flat, and a small file needs no Arrow.
    head = [json_lines_of(block) for block in islice(blocks, 1)]
    if flat_columns(head[0][1]):
        rest = workers.stream(partial(_rows_of, reading), blocks, f"reading {source}")
        return read_nested(source, chain(head, rest), reading)
    return read_nested(source, chain(head, map(json_lines_of, blocks)), reading)


def _rows_of(reading: ReaderOptions, block: Block) -> Batch | FlatRows:
    table = _flat_table(block, reading)
    if table is None:
        return json_lines_of(block)
    table, runs = without_losers(reading, table)
    return FlatRows(runs.rows + block.first_line, frame_columns(block.source, table)[1], runs)


def _flat_table(block: Block, reading: ReaderOptions) -> Any:
    """None unless each line is one row, with just the values that Python would give it."""
    from pyarrow import ArrowException, BufferReader, json

    options = json.ReadOptions(use_threads=False, block_size=len(block.data))
    try:
        table = json.read_json(BufferReader(block.data), options)
    except ArrowException:
        return None
    names, key = table.column_names, text_and_id(table.column_names, reading)[1]
    is_flat = "custom_id" not in names and all(_is_plain(table[x], x == key) for x in names)
    return table if is_flat and len(table) == block.data.count(b"\n") else None


def _is_plain(column: Any, is_id: bool) -> bool:
    if column.null_count or str(column.type) != "double":
        return not column.null_count and str(column.type) in ("string", "bool", "int64")
    # One fraction, or one integer past 64 bits, makes floats of a whole column.
    return not is_id and np.abs(np.from_dlpack(column.combine_chunks())).max() < _LARGEST_EXACT
