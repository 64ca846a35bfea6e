"""Lines without ids or a header, as CTranslate2, OpenNMT-py and NeMo write them."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from hopefear.errors import InputError, counted, line_error, quoted
from hopefear.files.decimals import to_number
from hopefear.files.lines import Block
from hopefear.files.tables import TextTable
from hopefear.lists.candidates import Candidates
from hopefear.lists.names import column_names
from hopefear.lists.numbers import numeric_columns
from hopefear.lists.readers.records import Records, candidates_of
from hopefear.lists.reading import ReaderOptions
from hopefear.text.store import Texts

# OpenNMT-py's `-report_align` puts these after the text.
_ALIGNMENT = re.compile(r" \|\|\| (\d+-\d+ ?)*$")


def opens_with_scores(lines: Sequence[str]) -> bool:
    """Whether these are `score ||| text` lines. Ids, unlike scores, count upwards from 0."""
    heads = [line.partition("|||")[0] for line in lines if "|||" in line]
    scores = [score for score in map(to_number, heads) if score is not None]
    is_labelled = any(line.count("|||") > 1 and "=" in line.split("|||")[2] for line in lines)
    is_mostly_negative = 2 * sum(x <= 0 for x in scores) > len(lines)
    return not is_labelled and any(x < 0 for x in scores) and is_mostly_negative


def has_alignments(lines: Sequence[str]) -> bool:
    return all(x.count("|||") == 1 and _ALIGNMENT.search(x.split("\t")[0]) for x in lines)


def read_scored_lines(block: Block, reading: ReaderOptions) -> Candidates:
    """Each line is `score ||| text`, or a text and then any scores after tabs."""
    if not reading.per_sentence:
        raise InputError(
            f"{block.source} has lines without ids, as CTranslate2 and OpenNMT write them; "
            "give the number of hypotheses for each sentence as --per-sentence"
        )
    lines = block.lines()
    while len(lines) % reading.per_sentence and not lines[-1].strip():
        lines.pop()
    filled = [line for line in lines[:1000] if line.strip()] or [""]
    if opens_with_scores(filled):
        width, layout = 2, "`score ||| text`"
        rows = {at: _score_first(line) for at, line in enumerate(lines, 1) if line.strip()}
    else:
        tabs = filled[0].count("\t")
        width, layout = tabs + 1, f"a text and {counted(tabs, 'score')} after tabs"
        rows = {at: line.rsplit("\t", tabs) for at, line in enumerate(lines, 1) if line or not tabs}
        if has_alignments(filled):
            rows = {at: [_ALIGNMENT.sub("", x[0]), *x[1:]] for at, x in rows.items()}
    for number, cells in rows.items():
        if len(cells) != width:
            raise line_error(block.source, number, f"expected {layout}")
    texts = Texts.of_lines("".join(f"{x}\n" for cells in rows.values() for x in cells).encode())
    names = ["text", *column_names("score", width - 1)]
    columns = {name: texts.take(slice(at, None, width)) for at, name in enumerate(names)}
    table = TextTable(block.source, list(columns.values()), np.array(list(rows)))
    records = Records(block.source, table.lines, columns, partial(numeric_columns, table))
    _check_scores(records, layout)
    return candidates_of(records, reading)


def _score_first(line: str) -> list[str]:
    """CTranslate2's `score_file` may add a field of token scores."""
    score, *fields = (field.strip() for field in line.split("|||"))
    if len(fields) > 1 and None not in map(to_number, fields[-1].split()):
        fields.pop()
    return [" ||| ".join(fields), score] if fields else [score]


def _check_scores(records: Records, layout: str) -> None:
    """Words in the place of a score mean that the text is not in the first column."""
    for name, cells in list(records.columns.items())[1:]:
        is_doubtful = to_number(cells[0]) is None and any(map(str.strip, cells))
        if is_doubtful and not records.numbers({name: cells}):
            problem = f"expected {layout}, but found {quoted(cells[0])} in place of a score"
            remedy = "name the columns in a header"
            raise line_error(records.source, records.lines[0], f"{problem}; {remedy}")
