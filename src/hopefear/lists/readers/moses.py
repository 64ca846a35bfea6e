"""Lists with `|||` between the fields: Moses, cdec, Joshua, Z-MERT and Marian."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from hopefear.errors import InputError, line_error, quoted
from hopefear.files.decimals import to_number
from hopefear.files.lines import Block, filled_lines, peeked
from hopefear.lists.candidates import Candidates, number_ids_as_text, stack_candidates
from hopefear.lists.features import Features
from hopefear.lists.numbers import is_usable
from hopefear.lists.readers.moses_features import BlockFeatures, block_features, join_features
from hopefear.lists.readers.moses_scan import LineLayout, Scan, scan_lines
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime import storage
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts

_SAMPLE_LINES = 50
_SPACED_LABEL = re.compile(r"[=:]\s")
_RUN_ON = re.compile(r"=-?[\d.e-]+;\w+=-?\d")
_MARIAN_FEATURES = re.compile(r"F0=")
_MARIAN_ALIGNMENT = re.compile(r"(\d+-\d+\s*)*|([\d.e-]+(,[\d.e-]+)+\s*)+")


def read_moses(blocks: Iterator[Block], reading: ReaderOptions, workers: Workers) -> Candidates:
    first, blocks = peeked(blocks)
    sample = dict(islice(filled_lines([first]), _SAMPLE_LINES))
    layout = _layout(list(sample.values()))
    labels = {at: "".join(x.split("|||")[-layout.after - 1 :][:1]) for at, x in sample.items()}
    if run_on := [at for at, field in labels.items() if _RUN_ON.search(field)]:
        raise line_error(first.source, run_on[0], "expected spaces between the features, not `;`")
    parse = partial(_parse, layout=layout, reading=reading)
    parsed = workers.stream(parse, blocks, f"reading {first.source}")
    parts, features = zip(*storage.spilling(each for each in parsed if len(each[0].texts)))
    joined = join_features(first.source, features, reading.lenient)
    lists_zeros = layout.unlabelled or any(map(_SPACED_LABEL.search, labels.values()))
    kind = "moses" if lists_zeros else "cdec"
    return replace(stack_candidates(first.source, parts), features=joined, kind=kind)


def _layout(lines: list[str]) -> LineLayout:
    """Most lines decide where the features are, so that a damaged line shows as damaged."""
    layouts = [_line_layout(line) for line in lines if line.count("|||") >= 2]
    if not layouts:
        return LineLayout(0, 1, False)
    before, after = Counter(layout[:2] for layout in layouts).most_common(1)[0][0]
    unlabelled = any(each.unlabelled for each in layouts if each.after == after)
    return LineLayout(before, after, unlabelled)


def _line_layout(line: str) -> LineLayout:
    fields = [field.strip() for field in line.split("|||")]
    totals = [at for at in range(3, len(fields)) if to_number(fields[at]) is not None]
    filled = [at for at in range(2, len(fields)) if fields[at]]
    at = totals[-1] - 1 if totals else max(filled, default=2)
    if at > 2 and at in totals and "=" in fields[at - 1]:
        at -= 1  # given references, cdec adds a BLEU score after the total
    before = 0
    if at > 2 and fields[at - 1].startswith("WordScores="):
        before += 1
    if at - before > 2 and _MARIAN_FEATURES.match(fields[at]):
        before += bool(_MARIAN_ALIGNMENT.fullmatch(fields[at - before - 1]))
    unlabelled = to_number("".join(fields[at].split()[:1])) is not None
    return LineLayout(before, len(fields) - 1 - at, unlabelled)


def _parse(
    block: Block, layout: LineLayout, reading: ReaderOptions
) -> tuple[Candidates, BlockFeatures]:
    scan = _scan(block, layout)
    lines, id_starts, id_ends, text_ends, _, total_starts, total_ends = scan.rows.T.copy()
    sentences, ids = number_ids_as_text(Texts(block.data, id_starts, id_ends))
    malformed = np.array([len(key.split()) != 1 for key in ids], bool)[sentences]
    totals = Texts(block.data, total_starts, total_ends)
    for row in np.flatnonzero(np.isnan(scan.totals) & (totals.sizes > 0)).tolist():
        total = to_number(totals[row])
        malformed[row] |= total is None
        scan.totals[row] = total if is_usable(total) else np.nan
    if malformed.any():
        raise _malformed(block, lines[malformed.argmax()], layout)
    labelled = block_features(block, scan, lines + block.first_line, reading)
    text_starts = np.append(0, text_ends)
    texts = Texts.between(scan.text[: text_starts[-1]].tobytes(), text_starts)
    later = Features.none(0)  # `join_features` makes them, once all blocks are read
    return Candidates(block.source, ids, sentences, texts, later, scan.totals), labelled


def _scan(block: Block, layout: LineLayout) -> Scan:
    lines = Texts.of_lines(block.data)
    most = len(block.data) // 2 + 1  # tokens
    scan = Scan(
        rows=np.empty((len(lines), 7), np.int64),
        text=np.empty(len(block.data), np.uint8),
        runs=np.empty((most, 3), np.int64),
        values=np.empty(most),
        hard=np.empty((most, 3), np.int64),
        totals=np.empty(len(lines)),
    )
    malformed, rows, runs, values, hard = scan_lines(lines.array, lines.ends, layout, scan)
    if malformed >= 0:
        raise _malformed(block, malformed, layout)
    used = scan.runs[:runs], scan.values[:values], scan.hard[:hard], scan.totals[:rows]
    return Scan(scan.rows[:rows], scan.text, *used)


def _malformed(block: Block, index: int, layout: LineLayout) -> InputError:
    fields = ["id", "text", *["..."] * layout.before, "features", "total", *["..."] * layout.after]
    expected = " ||| ".join(fields[: 3 + layout.before + layout.after])
    found = quoted(block.lines()[index])
    problem = f"expected `{expected}` but found {found}; correct or remove the line"
    return line_error(block.source, block.first_line + index, problem)
