"""The output of fairseq-generate and fairseq-interactive."""

import math
import re
from collections.abc import Iterator

from hopefear.errors import InputError, line_error
from hopefear.files.lines import Block, filled_lines, peeked
from hopefear.lists.candidates import Candidates
from hopefear.lists.features import Features
from hopefear.lists.numbers import feature_value
from hopefear.lists.reading import ReaderOptions

RECORD = re.compile(r"^([HDP])-(\d+)\t", re.MULTILINE)
_LINE = re.compile(r"([SHDP])-(\d+)\t")


def read_fairseq(blocks: Iterator[Block], reading: ReaderOptions) -> Candidates:
    """Take the text from `D` lines, else `H`. `P` lines add the token scores' sum and count."""
    first, blocks = peeked(blocks)
    source = first.source
    ids: list[str] = []
    texts: list[str] = []
    scores: list[float] = []
    sums: dict[int, tuple[float, float]] = {}
    sources: dict[str, str] = {}
    for number, line in filled_lines(blocks):
        if not (record := _LINE.match(line)):
            continue
        kind, key = record.groups()
        values, _, text = line[record.end() :].partition("\t")
        if kind == "S":
            if sources.setdefault(key, text := line[record.end() :].strip()) != text:
                problem = f"S-{key} had another source before; give each run's output apart"
                raise line_error(source, number, problem)
        elif kind == "H":
            ids.append(key)
            texts.append(text.strip())
            scores.append(feature_value(values, "score", source, number, reading.lenient))
        elif ids[-1:] != [key]:
            raise line_error(source, number, f"{kind}-{key} does not follow its H-{key} line")
        elif kind == "D":
            texts[-1] = text.strip()
        else:
            tokens = [
                feature_value(each, "a token score", source, number, reading.lenient)
                for each in values.split() or [""]
            ]
            sums[len(ids) - 1] = sum(tokens), len(tokens)
    if not ids:
        raise InputError(f"{source} has no `H-id` lines, so it is not fairseq output")
    columns: dict[str, tuple[float, ...]] = {"score": tuple(scores)}
    if sums:
        if len(sums) < len(ids) and not reading.lenient:
            lacking = next(key for row, key in enumerate(ids) if row not in sums)
            raise InputError(
                f"{source} lacks a P-{lacking} line, and may be cut short; add the line, or pass "
                "--missing worst"
            )
        rows = (sums.get(row, (math.nan, math.nan)) for row in range(len(ids)))
        columns["logprob"], columns["tokens"] = zip(*rows)
    features = Features.of_columns(list(columns), list(columns.values()))
    has_sources = sources.keys() >= set(ids)
    fields = {"source": [sources[key] for key in ids]} if has_sources else {}
    return Candidates.of_rows(source, ids, texts, features, kind="fairseq", fields=fields)
