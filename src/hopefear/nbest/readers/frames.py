"""Parquet files, and the tables of Arrow, pandas and Polars, none of which we depend on."""

from array import array
from typing import Any

import numpy as np

from hopefear.errors import InputError, missing_extra
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.readers.nested import SCALARS, read_nested
from hopefear.nbest.readers.records import Records, candidates_of
from hopefear.nbest.reading import Reading
from hopefear.text.files import FilePath
from hopefear.text.store import Texts


def read_parquet(path: FilePath, reading: Reading) -> Candidates:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise missing_extra(f"{path} is a Parquet file, which needs PyArrow", "parquet") from None
    try:
        with parquet.ParquetFile(path) as file:
            frame = file.read()
        frame.validate(full=True)
    except (ArrowException, OSError) as error:
        raise InputError(f"cannot read {path}: it is damaged or truncated ({error})") from None
    return read_frame(str(path), frame, reading)


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "shape")


def read_frame(source: str, frame: Any, reading: Reading) -> Candidates:
    if hasattr(frame, "reset_index"):
        named = [name for name in frame.index.names if name and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
    names = list(getattr(frame, "column_names", frame.columns))
    if len(set(names)) < len(names):
        raise InputError(f"two columns of {source} have the same name; rename one")
    columns = {str(name): _column(frame[name]) for name in names}
    lines = range(1, frame.shape[0] + 1)
    lists = (column for column in columns.values() if isinstance(column, list))
    if all(SCALARS.issuperset(map(type, column)) for column in lists):
        return candidates_of(Records(source, lines, columns), reading)
    rows = [dict(zip(columns, row)) for row in zip(*columns.values())]
    return read_nested(source, [(lines, rows)], reading)


def _column(series: Any) -> Any:
    """Numbers and Arrow's strings are taken whole."""
    is_arrow = hasattr(series, "to_pylist")
    if is_arrow and str(series.type).endswith("string") and len(series) and not series.null_count:
        return Texts.joined([_strings(each) for each in series.chunks if len(each)])
    dtype = str(series.type if is_arrow else series.dtype).lower()
    if dtype.startswith(("int", "float", "double")):
        values = np.asarray(series)
        # Where integers have gaps, NumPy makes floats of them all.
        if values.dtype.kind == ("i" if dtype.startswith("int") else "f"):
            code = "q" if values.dtype.kind == "i" else "d"
            return array(code, values.astype(code).tobytes())
    return series.to_pylist() if is_arrow else series.to_list()


def _strings(chunk: Any) -> Texts:
    _, offsets, data = chunk.buffers()
    width = np.int64 if str(chunk.type) == "large_string" else np.int32
    bounds = np.frombuffer(offsets, width)[chunk.offset :][: len(chunk) + 1].astype(np.int64)
    return Texts.between(data[bounds[0] : bounds[-1]].to_pybytes(), bounds - bounds[0])
