"""The output of fairseq-generate and fairseq-interactive."""

import re
from collections.abc import Iterator

from hopefear.errors import InputError, line_error
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.features import Features
from hopefear.nbest.numbers import feature_value
from hopefear.nbest.reading import Reading
from hopefear.text.files import Block, filled_lines, peeked

RECORD = re.compile(r"^([HDP])-(\d+)\t", re.MULTILINE)


def read_fairseq(blocks: Iterator[Block], reading: Reading) -> Candidates:
    """Take the text from `D` lines, else `H`. `P` lines add the token scores' sum and count."""
    first, blocks = peeked(blocks)
    source = first.source
    ids: list[str] = []
    texts: list[str] = []
    scores: list[float] = []
    sums: dict[int, tuple[float, int]] = {}
    for number, line in filled_lines(blocks):
        if not (record := RECORD.match(line)):
            continue
        kind, key = record.groups()
        values, _, text = line[record.end() :].partition("\t")
        if kind == "H":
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
                for each in values.split()
            ]
            sums[len(ids) - 1] = sum(tokens), len(tokens)
    if not ids:
        raise InputError(f"{source} has no `H-id` lines, so it is not fairseq output")
    columns: dict[str, tuple[float, ...]] = {"score": tuple(scores)}
    if len(sums) == len(ids):
        columns["logprob"], columns["tokens"] = zip(*sums.values())
    elif sums:
        lacking = next(key for row, key in enumerate(ids) if row not in sums)
        raise InputError(f"{source} lacks a P-{lacking} line; the file may be cut short")
    features = Features.of_columns(list(columns), list(columns.values()))
    return Candidates.of_rows(source, ids, texts, features)
