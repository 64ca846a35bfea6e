"""TREC's runs and qrels, and MS MARCO's shorter forms of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from hopefear.errors import quoted
from hopefear.files.decimals import is_number, parse_numbers
from hopefear.files.lines import Block, filled_lines, peeked
from hopefear.files.tables import first_bytes
from hopefear.files.token_lines import TokenLines
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.lists.numbers import feature_value
from hopefear.lists.rankings.hits import Hits
from hopefear.lists.rankings.recognising import is_run
from hopefear.runtime.parallel import Workers

_RUN, _QRELS = "`query Q0 document rank score tag`", "`query 0 document grade`"
# By the number of columns, those of the document and of the value.
_OF_RUNS, _OF_QRELS = {3: (1, 2), 5: (2, 4), 6: (2, 4)}, {3: (1, 2), 4: (2, 3)}


def read_trec(blocks: Iterator[Block], are_qrels: bool, workers: Workers) -> Iterator[Hits]:
    sample, blocks = peeked(blocks)
    lines = (x for x in filled_lines([sample]) if not x[1].lstrip().startswith("#"))
    opening = [(number, line.split()) for number, line in islice(lines, 4)]
    layouts = _OF_QRELS if are_qrels else _OF_RUNS
    width = len(opening[0][1]) if opening else 0
    # A run's tag may have spaces, if all lines have as many.
    if not are_qrels and width > 6 and is_run([" ".join(opening[0][1][:6])]):
        layouts = {width: layouts[6]}
    width = width if width in layouts else max(layouts)
    columns = layouts[width]
    has_header = len(opening) > 1 and not any(map(is_number, opening[0][1][1:]))
    values = [words[-1] for _, words in opening[has_header:]]
    are_ranks = width == 3 and not are_qrels and _count_up(values)
    first_line = opening[0][0] + 1 if has_header else 0
    parse = partial(_parsed, first_line, width, columns, are_qrels, are_ranks)
    tag = "".join(opening[has_header][1][5:]) if opening else ""
    for hits in workers.stream(parse, blocks, f"reading {sample.source}"):
        yield replace(hits, tag=tag)


def _count_up(words: list[str]) -> bool:
    return any(words == [str(x + first) for x in range(len(words))] for first in (0, 1))


def _parsed(
    first_line: int,
    width: int,
    columns: tuple[int, int],
    are_qrels: bool,
    are_ranks: bool,
    block: Block,
) -> Hits:
    lines = TokenLines.of(block)
    is_data = (first_bytes(lines.tokens.take(lines.starts[:-1])) != ord("#")) & (
        lines.numbers >= first_line
    )
    lines = lines if is_data.all() else lines.take(np.flatnonzero(is_data))
    for line in np.flatnonzero(lines.lengths != width)[:1].tolist():
        expected = f"{width} fields, as in {_QRELS if are_qrels else _RUN},"
        raise lines.error(line, f"expected {expected} but found {quoted(lines.text(line))}")
    keys, documents, words = (lines.tokens.take(slice(at, None, width)) for at in (0, *columns))
    values = parse_numbers(words)
    name = "the grade" if are_qrels else "the score"
    for row in np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE))[:1].tolist():
        feature_value(words[row], name, block.source, lines.numbers[row], None)
    hits = partial(Hits, block.source, lines.numbers, *keys.distinct(), documents)
    if are_qrels:
        return hits({}, values)
    return hits({"score": -values}, kind="ranks") if are_ranks else hits({"score": values})
