"""Sentence boundaries, and white space that is more than a gap between words."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from hopefear.text.protection.masks import BREAK, CLOSES, OPENS, Span, blanked, replaced
from hopefear.text.protection.pairs import with_pairs
from hopefear.text.protection.spans import find_spans
from hopefear.text.words import FIRST_UNSPACED

WHITE_SPACE = " \t\n\r\f\v\x85\u2028\u2029"
# Line breaks, tabs, and the gaps between columns.
_GAP = re.compile(f"[{WHITE_SPACE}]{{2,}}|[{WHITE_SPACE[1:]}]")
_ONE_LINE_BREAK = re.compile(r" *\r?\n *")
_MAY_END_SENTENCE = re.compile(r"[.!?؟۔।։።｡。！？]\W{0,20}\w")
_SHORTEST_WRAPPED_LINE = 30


class Wrap(NamedTuple):
    """A line break in mid-sentence. Words move across it, and it returns at about its place."""

    share: float  # of the text that comes before it
    text: str


def find_gaps(line: str, spans: list[Span]) -> tuple[list[Span], list[Span]]:
    """Return the gaps outside the spans that nothing may cross, and then the wraps."""
    breaks: list[Span] = []
    wraps: list[Span] = []
    if not _GAP.search(line):
        return breaks, wraps
    plain = blanked(line, spans, "X")
    line_start = 0
    for match in _GAP.finditer(plain):
        start, end = match.span()
        before, after = plain[start - 1], plain[end]
        is_long = start - line_start >= _SHORTEST_WRAPPED_LINE
        goes_on = (before.isalpha() or before == ",") and after.isalpha() and not after.isupper()
        if goes_on and is_long and _ONE_LINE_BREAK.fullmatch(match[0]):
            wraps.append(Span(start, end, BREAK, match[0]))
        elif match[0] != "  " or not goes_on or before.isupper():  # else it is a slip of the thumb
            breaks.append(Span(start, end, BREAK, match[0]))
        line_start = end if "\n" in match[0] else line_start
    return breaks, wraps


def sentence_breaks(line: str, spans: list[Span], language: str) -> list[Span]:
    """The gaps between sentences, other than those that are among the spans."""
    if not _MAY_END_SENTENCE.search(line):
        return []
    import sentencex

    # The splitter ends no sentence within quotation marks, and must end none within a span.
    stand_ins = [_stand_in(line, span) for span in spans]
    plain = replaced(line, spans, stand_ins).replace("\n", " ")
    ends = [span.end for span in spans]
    found = []
    for sentence in sentencex.get_sentence_boundaries(language, plain)[1:]:
        start = end = sentence["start_index"]
        while start and plain[start - 1].isspace():
            start -= 1
        between = spans[bisect_left(ends, start + 1) : bisect_left(ends, end + 1)]
        if not start or end == len(line) or any(span.kind == BREAK for span in between):
            continue
        if start == end and plain[start - 1] < FIRST_UNSPACED:
            continue
        # Closing marks stay with the one sentence, and opening ones with the next.
        for span in between:
            if span.side == OPENS or span.start > start:
                end = span.start
                break
            start = span.end
        found.append(Span(start, end, BREAK, line[start:end]))
    return found


def sentences_of(line: str, language: str) -> list[str]:
    """No pair of marks is cut in two."""
    if not _MAY_END_SENTENCE.search(line):
        return [line]
    spans = with_pairs(line, find_spans(line))
    breaks = sentence_breaks(line, spans, language)
    if any(depths_at_breaks(sorted(spans + breaks))):
        return [line]
    return [line[start:end] for start, end in segments_between(line, breaks)]


def depths_at_breaks(spans: Sequence[Span]) -> list[int]:
    """How many pairs are open at each."""
    depths = accumulate((span.side == OPENS) - (span.side == CLOSES) for span in spans)
    return [depth for span, depth in zip(spans, depths) if span.kind == BREAK]


def segments_between(line: str, breaks: Sequence[Span]) -> list[tuple[int, int]]:
    starts, ends = [0, *(x.end for x in breaks)], [*(x.start for x in breaks), len(line)]
    return list(zip(starts, ends))


def _stand_in(line: str, span: Span) -> str:
    if not span.is_word:
        return " " * (span.end - span.start)
    return span.text if span.text.isdigit() else "x" * len(span.text)


def rewrapped(text: str, wraps: Sequence[Wrap]) -> str:
    """Put each wrap in place of the space that is nearest to its share of the text."""
    spaces = [match.span() for match in re.finditer(" +", text)]
    if len(spaces) < len(wraps):
        spaces = [(at, at + (text[at] == " ")) for at in range(1, len(text))]
    starts = [start for start, _ in spaces]
    parts: list[str] = []
    done = free = 0
    for left, (share, gap) in zip(range(len(wraps), 0, -1), wraps):
        place = share * len(text)
        at = bisect_left(starts, place)
        at -= 0 < at < len(starts) and place - starts[at - 1] < starts[at] - place
        at = max(min(at, len(starts) - left), free)
        start, end = spaces[at] if at < len(spaces) else (done, done)
        parts += text[done:start], gap
        done, free = end, at + 1
    return "".join(parts) + text[done:]
