"""Reading runs and qrels, in whatever form they come."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hopefear.errors import InputError, listed
from hopefear.files.fields import is_json, json_batches
from hopefear.files.lines import Block, filled_lines, is_path, peeked, read_blocks
from hopefear.lists.arrays import is_frame
from hopefear.lists.rankings.hits import Hits, Table
from hopefear.lists.rankings.mappings import is_by_query, read_mapping
from hopefear.lists.rankings.records import (
    RecordReader,
    object_records,
    ranking_header,
    table_records,
    takes_roles,
)
from hopefear.lists.rankings.svmlight import read_svmlight
from hopefear.lists.rankings.trec import read_trec
from hopefear.lists.readers import FORMATS, family_of_path, within_limit
from hopefear.lists.readers.frames import frame_columns, parquet_tables
from hopefear.lists.readers.records import Records
from hopefear.lists.readers.systems import system_names
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.parallel import Workers

_OBJECTS_AT_A_TIME = 1 << 16
_EXTENSION = re.compile(r"(\.(run|trec|txt|res|tsv|csv|jsonl?|parquet))?(\.(gz|bz2|xz|zst))?$")
_RUNS = ("run", "ranks")
_SVMLIGHT = re.compile(r"\s*[-+]?[\d.]+\s+(qid|\d+):\S")


@dataclass(frozen=True)
class Reader:
    reading: ReaderOptions
    workers: Workers
    gain: str | None = None  # the field of the grades, if it is not the usual one
    are_judgements: bool = False
    keeps: Callable[[str], bool] = lambda name: False  # which of the records' other fields

    def join(self, given: Any, table: Table, known: Collection[str] = ()) -> str:
        """Add each source to the table, and return what to call them all.

        A run takes the name of its source. Files are named so as to match `known` names.
        """
        sources = _by_name(given, known)
        labels = [_label(name, each, self.are_judgements) for name, each in sources.items()]
        for (name, source), label in zip(sources.items(), labels):
            parts = iter(self._hits(source, label))
            if (first := next(parts, None)) is None:
                if self.reading.is_one_list:
                    continue
                raise InputError(f"{label} is empty")
            if self.are_judgements and self.gain and first.kind != "records":
                raise InputError(f"{label} has no fields; give either --ref or --gain")
            # A pipe has no name of its own, and a file may have been given another.
            is_unnamed = is_path(source) and not Path(source).is_file()
            if first.tag and first.tag not in [*sources, *table.kinds]:
                name = (
                    first.tag if is_unnamed or (first.tag in known and name not in known) else name
                )
            is_column = first.kind == "records" and len(sources) > 1 and len(first.scores) == 1
            old = next(iter(first.scores), None) if is_column or first.kind in _RUNS else None
            for hits in chain([first], parts):
                scores = {name if x == old else x: values for x, values in hits.scores.items()}
                hits = replace(hits, scores=scores, kind="run" if is_column else hits.kind)
                table.add(hits)
        has_files = any(map(is_path, sources.values()))
        return listed(labels, 3) if has_files or len(labels) == 1 else "the input"

    def _hits(self, source: Any, label: str) -> Iterable[Hits]:
        if is_path(source):
            return self._of_file(source)
        if is_frame(source):
            return self._of_records([Records(label, *frame_columns(label, source))])
        if isinstance(source, Mapping):
            return [read_mapping(label, source, self.are_judgements)]
        if not isinstance(source, Iterable):
            raise InputError(f"{label} must be a path, a frame, records or documents by query")
        return self._of_records(_in_batches(label, iter(source)))

    def _of_records(self, parts: Iterable[Records]) -> Iterator[Hits]:
        reader = RecordReader(self.reading, self.gain, self.are_judgements, self.keeps)
        return chain.from_iterable(map(reader.hits, parts))

    def _of_file(self, path: Any) -> Iterable[Hits]:
        source, format = str(path), self.reading.format
        family = FORMATS.get(format or "") or (Path(path).is_file() and family_of_path(Path(path)))
        if family == "parquet":
            return self._of_records(_parquet_records(path))
        sample, blocks = peeked(map(within_limit, read_blocks(path)))
        if not (lines := [x for _, x in islice(filled_lines([sample]), 500) if x[0] != "#"]):
            return []
        if family == "json" or (not family and is_json(sample)):
            return self._of_json(source, blocks)
        if family == "svmlight" or (not family and _SVMLIGHT.match(lines[0])):
            return read_svmlight(blocks, self.workers)
        if family != "trec" and (
            header := ranking_header(sample, self.reading, self.are_judgements)
        ):
            return self._of_records(table_records(blocks, header, self.workers))
        if family == "table" or (not family and re.fullmatch(r"[^\d]*[,;\t][^\d]*", lines[0])):
            raise InputError(
                f"{source} needs a header that names the query and the document, as `query_id` "
                "and `doc_id` do" + "; or give --id and --text" * takes_roles(self.reading)
            )
        if family not in (None, False, "trec"):
            raise InputError(f"--format {format} holds n-best lists, not rankings of documents")
        return read_trec(blocks, self.are_judgements, self.workers)

    def _of_json(self, source: str, blocks: Iterator[Block]) -> Iterator[Hits]:
        reader = RecordReader(self.reading, self.gain, self.are_judgements, self.keeps)
        for lines, values in json_batches(blocks):
            if all(map(is_by_query, values)):
                yield from (read_mapping(source, each, self.are_judgements) for each in values)
            else:
                yield from reader.hits(object_records(source, lines, values))


def _by_name(given: Any, known: Collection[str]) -> dict[str, Any]:
    given = _plain(given)
    if isinstance(given, Mapping) and not is_by_query(given):
        return {str(name): _plain(source) for name, source in given.items()}
    paths = [given] if is_path(given) else given
    if isinstance(paths, list | tuple) and paths and all(map(is_path, paths)):
        return dict(zip(_run_names(paths, known), paths))
    if isinstance(given, list | tuple) and given and all(_is_whole_run(x) for x in given):
        return {getattr(x, "name", None) or f"run{at}": _plain(x) for at, x in enumerate(given, 1)}
    return {"score": given}


def _run_names(paths: Sequence[Any], known: Collection[str]) -> list[str]:
    """Runs may differ in format, which is no part of a name unless nothing else sets them apart."""
    if len(known) == len(paths) == 1:
        return list(known)
    bare = [_EXTENSION.sub("", str(path)) + ".run" for path in paths]
    return system_names(bare if len(set(bare)) == len(bare) else paths, known)


def _is_whole_run(value: Any) -> bool:
    return is_frame(value) or (is_by_query(plain := _plain(value)) and bool(plain))


def _plain(value: Any) -> Any:
    """ranx's runs and qrels are dictionaries inside."""
    return value.to_dict() if hasattr(value, "to_dict") and not is_frame(value) else value


def _label(name: str, source: Any, are_judgements: bool) -> str:
    if is_path(source):
        return str(source)
    if are_judgements:
        return "the qrels"
    return f"run {name}" if name != "score" else "the frame" if is_frame(source) else "the input"


def _in_batches(label: str, objects: Iterator[Any]) -> Iterator[Records]:
    first = 1
    while batch := list(islice(objects, _OBJECTS_AT_A_TIME)):
        plain = [x._asdict() if hasattr(x, "_asdict") else x for x in batch]
        yield object_records(label, range(first, first + len(batch)), plain)
        first += len(batch)


def _parquet_records(path: Any) -> Iterator[Records]:
    first = 0
    for table in parquet_tables(path):
        lines, columns = frame_columns(str(path), table)
        yield Records(str(path), range(first + 1, first + 1 + len(lines)), columns)
        first += len(lines)
