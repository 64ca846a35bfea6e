"""One reader per family of n-best formats, and the choice between them by content."""

import os
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

from hopefear.errors import InputError, choose, line_error, quoted
from hopefear.files.fields import is_json
from hopefear.files.lines import Block, filled_lines, peeked, read_blocks
from hopefear.lists.candidates import Candidates
from hopefear.lists.rankings.recognising import is_run, is_svmlight
from hopefear.lists.readers.archives import espnet_ranks, read_espnet, read_kaldi
from hopefear.lists.readers.fairseq import RECORD, read_fairseq
from hopefear.lists.readers.frames import read_parquet
from hopefear.lists.readers.json_lines import read_json
from hopefear.lists.readers.moses import read_moses
from hopefear.lists.readers.records import RANKING_HINT
from hopefear.lists.readers.scored_lines import has_alignments, opens_with_scores, read_scored_lines
from hopefear.lists.readers.table import find_header, read_delimited_lists
from hopefear.lists.reading import ReaderOptions
from hopefear.options.lists import RANKING_FORMATS
from hopefear.options.types import FilePath
from hopefear.runtime.parallel import Workers

MAX_LINES = 100_000_000
FORMATS = {
    **dict.fromkeys(["moses", "cdec", "joshua", "zmert", "marian"], "moses"),
    **dict.fromkeys(["ctranslate2", "opennmt"], "lines"),
    **dict.fromkeys(["tsv", "csv"], "table"),
    **dict.fromkeys(["json", "jsonl", "nemo"], "json"),
    **{name: name for name in ["fairseq", "espnet", "kaldi", "parquet", "systems"]},
    **{name: name for name in RANKING_FORMATS},
}


def read_candidates(path: FilePath, reading: ReaderOptions, workers: Workers) -> Candidates:
    family = (
        choose("format", reading.format, FORMATS) if reading.format else family_of_path(Path(path))
    )
    if family in ("espnet", "kaldi"):
        if not Path(path).is_dir():
            raise InputError(f"{path} is not a folder, which {family} output is")
        return (read_espnet if family == "espnet" else read_kaldi)(Path(path), reading)
    if family == "parquet":
        return read_parquet(path, reading, workers)
    return parse_candidates(str(path), read_blocks(path), family, reading, workers)


def parse_candidates(
    source: str,
    blocks: Iterator[Block],
    family: str | None,
    reading: ReaderOptions,
    workers: Workers,
) -> Candidates:
    blocks = dropwhile(lambda block: not block.sample().data.decode().strip(), blocks)
    first, blocks = peeked(map(within_limit, blocks))
    if not first.data:
        raise InputError(f"{source} is empty")
    family = family or _by_content(first, reading)
    if family in RANKING_FORMATS:
        raise InputError(f"{source} holds documents for queries; {RANKING_HINT}")
    if family == "lines":
        return read_scored_lines(Block.joined(source, blocks), reading)
    if family == "moses":
        return read_moses(blocks, reading, workers)
    if family == "json":
        return read_json(source, blocks, reading, workers)
    if family == "fairseq":
        return read_fairseq(blocks, reading)
    return read_delimited_lists(blocks, reading, workers)


def within_limit(block: Block) -> Block:
    if block.first_line > MAX_LINES:
        raise InputError(f"{block.source} is past the limit of {MAX_LINES:,} lines; use fewer")
    return block


def family_of_path(path: Path) -> str | None:
    """Tell apart what is not text, without taking anything out of a pipe."""
    if path.is_dir():
        return "espnet" if espnet_ranks(path) else "kaldi"
    if path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as file:
            return "parquet" if file.read(5) == b"PAR1\x15" else None
    return None


def _by_content(sample: Block, reading: ReaderOptions) -> str:
    lines = list(islice(filled_lines([sample]), 50))
    number, line = lines[0]
    if is_json(sample) or 2 * sum(each.lstrip()[:2] == '{"' for _, each in lines) > len(lines):
        return "json"
    if RECORD.search(sample.data.decode()):
        return "fairseq"
    texts = [each for _, each in lines]
    if "|||" not in line and (is_run(texts) or is_svmlight(texts)):
        return "trec"
    if opens_with_scores(texts) or (reading.per_sentence and has_alignments(texts)):
        return "lines"
    if "|||" not in line and (reading.per_sentence or find_header(sample, reading)):
        return "table"
    if any("|||" in each for _, each in lines):
        return "moses"
    raise line_error(
        sample.source,
        number,
        "expected `id ||| text ||| features ||| total`, JSON, fairseq output or a table header "
        f"with `id` and `text` columns, but found {quoted(line)}. For other columns give --id and "
        "--text; for rows without ids, --per-sentence; for a file per system, --format systems",
    )
