"""Matches from the memory, which head a line's list.

A line with matches is decoded twice: first with a mask for each match, and then as it is. So the
rest of its list is the decoder's, and so are the links and features of a match that it finds too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from hopefear.models.model import Model
from hopefear.options.search import SearchOptions
from hopefear.runtime.arrays import owners_of
from hopefear.search.glossary import Glossary
from hopefear.search.source import Sources
from hopefear.search.tokens import masked_lines
from hopefear.search.translations import Translations, Wanted
from hopefear.text.protection.layout import WHITE_SPACE, depths_at_breaks, segments_between
from hopefear.text.protection.masking import Masked, with_masks
from hopefear.text.protection.masks import BREAK, MATCH, Span
from hopefear.text.store import Texts


class _Query(NamedTuple):
    line: int
    segment: int | None  # None: the whole line
    start: int
    end: int
    text: str


def sources_with_matches(
    model: Model, lines: Texts, search: SearchOptions, glossary: Glossary | None
) -> Sources:
    terms = [glossary] if glossary else []
    if model.memory is None or not search.exact_matches:
        return Sources.of(model, lines, search, terms)
    texts, masked = list(lines), masked_lines(model, lines)
    plain = masked or [Masked(text, text) for text in texts]
    queries = [x for row, pair in enumerate(zip(texts, plain)) for x in _queries(row, *pair)]
    found = model.memory.translations(model.masker, [query.text for query in queries])
    matches = [(query, text) for query, text in zip(queries, found) if text]
    if glossary and matches:
        obeyed = glossary.obeyed_by(model, [(query.text, text) for query, text in matches])
        matches = [match for match, is_obeyed in zip(matches, obeyed) if is_obeyed]
    if not matches:
        return Sources.of(model, lines, search, terms, masked)
    plain = masked or list(map(model.masker.mask, texts))
    by_line = groupby(matches, lambda match: match[0].line)
    variants = [(row, _with_matches(plain[row], list(group))) for row, group in by_line]
    rows, masked = zip(*sorted([*variants, *enumerate(plain)], key=lambda pair: pair[0]))
    return replace(Sources.of(model, lines, search, terms, masked), lines=np.array(rows))


def matches_first(batch: Translations, wanted: Wanted) -> Translations:
    """Keep so many rows of each line. Restoring spans can make two outputs one text."""
    sources = batch.sources
    has_matches = bool((np.diff(sources.lines) == 0).any())
    if not has_matches and not (sources.speller.masked and wanted.derivations > 1):
        return batch
    texts, sentences = list(batch.texts), owners_of(batch.starts).tolist()
    masked, lines = sources.speller.masked, sources.lines.tolist()
    kept, from_memory = [], set()
    for line, group in groupby(range(len(texts)), lambda row: lines[sentences[row]]):
        rows = list(group)
        first = sentences[rows[0]]
        if first != sentences[rows[-1]]:
            decoded = [row for row in rows if sentences[row] != first]
            head = next((row for row in decoded if texts[row] == texts[rows[0]]), rows[0])
            rows = [head, *(row for row in decoded if row != head)]
            if _is_all_matches(masked[first]):
                from_memory.add(line)
        if wanted.distinct:
            firsts = {texts[row]: row for row in reversed(rows)}
            rows = [row for row in rows if firsts[texts[row]] == row]
        kept += rows[: wanted.derivations]
    chosen = np.array(kept, np.int64)
    result = replace(batch.take(chosen), from_memory=from_memory)
    vars(result)["texts"] = batch.texts.take(chosen)  # they are slow to make again
    return result


def _queries(row: int, text: str, masked: Masked) -> Iterator[_Query]:
    if masked.line.strip():
        yield _Query(row, None, 0, len(masked.line), text.strip(WHITE_SPACE))
    breaks = [span for span in masked.spans if span.kind == BREAK]
    if not breaks or masked.accelerator or masked.in_capitals:
        return
    depths = pairwise([0, *depths_at_breaks(masked.spans), 0])
    for segment, (start, end) in enumerate(segments_between(masked.line, breaks)):
        if next(depths) == (0, 0) and start < end:  # no pair of marks runs out of it
            yield _Query(row, segment, start, end, masked.line[start:end])


def _with_matches(masked: Masked, matches: Sequence[tuple[_Query, str]]) -> Masked:
    if matches[0][0].segment is None:
        matches, masked = matches[:1], masked._replace(wraps={}, spans=[])
    found = [Span(query.start, query.end, MATCH, text) for query, text in matches]
    segments = {query.segment for query, _ in matches}
    spans, segment = found, 0
    for span in masked.spans:
        segment += span.kind == BREAK
        if span.kind == BREAK or segment not in segments:
            spans.append(span)
    spans.sort()
    wraps = {at: wraps for at, wraps in masked.wraps.items() if at not in segments}
    text = with_masks(masked.line, spans)
    return masked._replace(text=text, spans=spans, wraps=wraps, accelerator=None, in_capitals=False)


def _is_all_matches(masked: Masked) -> bool:
    return not any(map(str.isalnum, masked.text))
