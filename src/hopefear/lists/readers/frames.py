"""Parquet files, and the tables of Arrow, pandas and Polars."""

from array import array
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hopefear.errors import InputError
from hopefear.files.tables import texts_of_arrow
from hopefear.lists.candidates import Candidates
from hopefear.lists.readers.nested import SCALARS, read_nested
from hopefear.lists.readers.records import Records, candidates_of, may_be_scores, text_and_id
from hopefear.lists.readers.runs import Runs, possible_winners
from hopefear.lists.reading import ReaderOptions
from hopefear.options.types import FilePath
from hopefear.runtime.parallel import Workers

_ROWS_AT_A_TIME = 1 << 16
_NUMERIC = ("int", "float", "double")  # how the names of such types begin


def read_parquet(path: FilePath, reading: ReaderOptions, workers: Workers) -> Candidates:
    from pyarrow import concat_tables

    parts = workers.map(partial(without_losers, reading), parquet_tables(path), f"reading {path}")
    if not parts:
        raise InputError(f"{path} has no candidates")
    tables, runs = zip(*parts)
    return read_frame(str(path), concat_tables(tables), reading, Runs.joined(runs))


def parquet_tables(path: FilePath) -> Iterator[Any]:
    from pyarrow import ArrowException, Table, parquet

    try:
        with parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(_ROWS_AT_A_TIME):
                batch.validate(full=True)
                yield Table.from_batches([batch])
    except (ArrowException, OSError) as error:
        raise InputError(f"cannot read {path}: it is damaged or truncated ({error})") from None


def without_losers(reading: ReaderOptions, table: Any) -> tuple[Any, Runs]:
    """Only a flat table without gaps loses rows, so that no mistake goes unreported."""
    from pyarrow import Array, int64, py_buffer

    names, kinds = table.column_names, [str(each.type) for each in table.columns]
    key, scores = text_and_id(names, reading)[1], {}
    is_plain = not any(each.null_count for each in table.columns) and "<" not in "".join(kinds)
    if is_plain and key in names and len(set(names)) == len(names):
        kind_of = dict(zip(names, kinds))
        numeric = (x for x in may_be_scores(names, reading) if kind_of[x].startswith(_NUMERIC))
        scores = {name: _numbers(table[name]) for name in numeric}
    ids = _column(table[key]) if scores else range(len(table))
    rows, runs = possible_winners(ids, scores, reading)
    if len(rows) < len(table):
        # `pyarrow.array` would import pandas.
        table = table.take(Array.from_buffers(int64(), len(rows), [None, py_buffer(rows)]))
    return table, runs


def read_frame(
    source: str, frame: Any, reading: ReaderOptions, runs: Runs | None = None
) -> Candidates:
    lines, columns = frame_columns(source, frame)
    if runs and runs.sizes.max() > 1:
        lines = runs.rows + 1
    lists = (column for column in columns.values() if isinstance(column, list))
    if all(SCALARS.issuperset(map(type, column)) for column in lists):
        return candidates_of(Records(source, lines, columns, runs=runs), reading)
    rows = [dict(zip(columns, row)) for row in zip(*columns.values())]
    return read_nested(source, [(lines, rows)], reading)


def frame_columns(source: str, frame: Any) -> tuple[Any, dict[str, Any]]:
    """The number of each row, and the columns by name."""
    if hasattr(frame, "reset_index"):
        named = [name for name in frame.index.names if name and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
    names = list(getattr(frame, "column_names", frame.columns))
    if len(set(names)) < len(names):
        raise InputError(f"two columns of {source} have the same name; rename one")
    columns = {str(name): _column(frame[name]) for name in names}
    return range(1, frame.shape[0] + 1), columns


def _column(series: Any) -> Any:
    """Numbers and Arrow's strings are taken whole."""
    if getattr(getattr(series, "dtype", None), "storage", None) == "pyarrow":
        series = series.array.__arrow_array__()
    is_arrow = hasattr(series, "to_pylist")
    if is_arrow and str(series.type).endswith("string") and len(series) and not series.null_count:
        return texts_of_arrow(series)
    dtype = str(series.type if is_arrow else series.dtype).lower()
    if dtype.startswith(_NUMERIC):
        values = _numbers(series) if is_arrow and not series.null_count else np.asarray(series)
        # Where integers have gaps, NumPy makes floats of them all.
        if values.dtype.kind == ("i" if dtype.startswith("int") else "f"):
            code = "q" if values.dtype.kind == "i" else "d"
            return array(code, values.astype(code).tobytes())
    return series.to_pylist() if is_arrow else series.to_list()


def _numbers(column: Any) -> Any:
    """Arrow's `to_numpy` imports pandas, which takes longer than most reading."""
    return np.from_dlpack(column.combine_chunks())
