"""One reader per family of n-best formats, and the choice between them by content."""

from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

from hopefear.errors import InputError, choose, line_error, quoted
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.readers.archives import espnet_ranks, read_espnet, read_kaldi
from hopefear.nbest.readers.fairseq import RECORD, read_fairseq
from hopefear.nbest.readers.json_lines import read_json_lines
from hopefear.nbest.readers.moses import read_moses
from hopefear.nbest.readers.table import find_header, read_table
from hopefear.parallel import Workers
from hopefear.text.files import Block, FilePath, filled_lines, read_blocks

FORMATS = {
    **dict.fromkeys(["moses", "cdec", "joshua", "zmert", "marian"], "moses"),
    **dict.fromkeys(["tsv", "csv"], "table"),
    **{name: name for name in ["jsonl", "fairseq", "espnet", "kaldi"]},
}


def read_candidates(path: FilePath, format: str | None, workers: Workers) -> Candidates:
    family = format and choose("format", format, FORMATS)
    if family in ("espnet", "kaldi") or (not family and Path(path).is_dir()):
        if not Path(path).is_dir():
            raise InputError(f"{path} is not a folder, which {family} output is")
        is_espnet = family == "espnet" if family else espnet_ranks(Path(path))
        return (read_espnet if is_espnet else read_kaldi)(Path(path))
    return parse_candidates(str(path), read_blocks(path), family, workers)


def parse_candidates(
    source: str, blocks: Iterator[Block], family: str | None, workers: Workers
) -> Candidates:
    blocks = dropwhile(lambda block: not block.sample().data.decode().strip(), blocks)
    if (first := next(blocks, None)) is None:
        raise InputError(f"{source} is empty")
    family, blocks = family or _recognise(first.sample()), chain([first], blocks)
    if family == "moses":
        return read_moses(blocks, workers)
    readers = {"fairseq": read_fairseq, "jsonl": read_json_lines, "table": read_table}
    return readers[family](blocks)


def _recognise(sample: Block) -> str:
    lines = list(islice(filled_lines([sample]), 50))
    number, line = lines[0]
    if line.lstrip().startswith('{"') or 2 * sum(
        each.lstrip()[0] == "{" for _, each in lines
    ) > len(lines):
        return "jsonl"
    if RECORD.search(sample.data.decode()):
        return "fairseq"
    if "|||" not in line and find_header(sample):
        return "table"
    if any("|||" in each for _, each in lines):
        return "moses"
    raise line_error(
        sample.source,
        number,
        f"expected `id ||| text ||| features ||| total`, a JSON object, fairseq output or a table "
        f"header with `id` and `text` columns, but found {quoted(line)}",
    )
