"""Tags, quotation marks and brackets that pair up. The pairs that are found always nest."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import chain

from hopefear.text.protection.masks import (
    BRACE,
    BRACKET,
    CLOSES,
    ELEMENT,
    OPENS,
    PARENTHESIS,
    QUOTE,
    TAG,
    Span,
    blanked,
)
from hopefear.text.words import FIRST_UNSPACED

_BRACKETS = {"(": PARENTHESIS, "（": PARENTHESIS, "[": BRACKET, "【": BRACKET, "{": BRACE}
# What may close each opening mark.
_CLOSERS = {
    **dict(zip("(（[【{「『《\"'`‘«‹”", ["）)", "）)", *"]】}」』》\"''’»›”"])),
    **{"“": '”"', "„": '“”"', "‚": "‘’", "»": "«»", "›": "‹"},
}
_EITHER_SIDE = frozenset(_CLOSERS).intersection(chain(*_CLOSERS.values()))
_SINGLE_MARKS = re.escape("".join({*_CLOSERS, *chain(*_CLOSERS.values())}))
# One of those, or just two stars. `re` skips quickly to a pattern that starts with one class.
_MARKS = re.compile(rf"[*{_SINGLE_MARKS}](?:(?<!\*)|(?<!\*\*)\*(?!\*))")
_BRACKETS["**"], _CLOSERS["**"] = ELEMENT, "**"  # Markdown's bold type
# These pair only if they touch the text that they enclose, and may well stand alone.
_AMBIGUOUS = ("'", "’", "‘", "`", "‚", "**")
_TAG_NAME = re.compile(r"[<\[](/?)([^\s/>\]=]+)")
_SPACES = " \xa0\u202f"
_DEEPEST_SEARCH = 16  # for an opening mark, among those that are still open


def with_pairs(line: str, spans: list[Span], letters: Container[str] = ()) -> list[Span]:
    """Add the paired marks between the spans, and pair the tags among them.

    A mark takes in one space on its inner side. `letters` are marks that open nothing.
    """
    spans = with_elements(spans) if any(span.kind == TAG for span in spans) else spans
    if not _MARKS.search(line):
        return spans
    found: list[Span] = []
    waiting: list[list[Span]] = [[]]  # within each element
    for mark in sorted(chain(_marks_outside(line, spans), (span for span in spans if span.side))):
        if mark.side == OPENS:
            waiting.append([])
        elif mark.side == CLOSES:
            waiting.pop()
        elif (depth := _depth_closed(line, mark, waiting[-1])) is not None:
            found += _paired(line, waiting[-1][depth], mark)
            del waiting[-1][depth:]
        elif mark.text not in letters and _may_open(line, mark):
            waiting[-1].append(mark)
    return sorted(spans + found)


def without_pairs(spans: list[Span], openers: Container[str]) -> list[Span]:
    """Leave the pairs that these marks open to the rules."""
    free = [pair for pair in partners(spans) if spans[pair[0]].text.strip() in openers]
    places = set(chain(*free))
    return [span for at, span in enumerate(spans) if at not in places] if free else spans


def strays(line: str, spans: list[Span]) -> list[Span]:
    """The marks outside these spans, apostrophes aside. With the line's pairs, those left over."""
    return [mark for mark in _marks_outside(line, spans) if mark.text not in _AMBIGUOUS]


def _marks_outside(line: str, spans: list[Span]) -> Iterator[Span]:
    return (Span(*x.span(), "", x[0]) for x in _MARKS.finditer(blanked(line, spans, "x")))


def closing_quote(opener: str) -> str:
    """Nothing, if it opens no quotation."""
    return "" if opener in _BRACKETS else _CLOSERS.get(opener, "")[:1]


def partners(spans: Sequence[Span]) -> Iterator[tuple[int, int]]:
    """The places of each pair's two spans."""
    waiting = []
    for at, span in enumerate(spans):
        if span.side == OPENS:
            waiting.append(at)
        elif span.side == CLOSES:
            yield waiting.pop(), at


def with_elements(spans: Sequence[Span]) -> list[Span]:
    paired = list(spans)
    waiting: list[tuple[str, int]] = []
    for at, span in enumerate(spans):
        tag = _TAG_NAME.match(span.text) if span.kind == TAG else None
        if tag is None or span.text.endswith("/>"):
            continue
        if not tag[1]:
            waiting.append((tag[2].lower(), at))
            continue
        for depth in _depths(len(waiting)):
            if waiting[depth][0] == tag[2].lower():
                opener = waiting[depth][1]
                paired[opener] = spans[opener]._replace(kind=ELEMENT, side=OPENS)
                paired[at] = span._replace(kind=ELEMENT, side=CLOSES)
                del waiting[depth:]
                break
    return paired


def _depths(count: int) -> range:
    return range(count - 1, max(count - _DEEPEST_SEARCH, 0) - 1, -1)


def _depth_closed(line: str, mark: Span, waiting: list[Span]) -> int | None:
    if mark.text in _AMBIGUOUS:
        before, after = _neighbours(line, mark)
        if before.isspace() or _is_letter(after):
            return None
    return next((x for x in _depths(len(waiting)) if mark.text in _CLOSERS[waiting[x].text]), None)


def _may_open(line: str, mark: Span) -> bool:
    if mark.text not in _EITHER_SIDE and mark.text not in _AMBIGUOUS:
        return mark.text in _CLOSERS
    before, after = _neighbours(line, mark)
    is_spaced = after.isspace() and mark.text not in '"“«‹'  # as in French, or in tokenised text
    return mark.text in _CLOSERS and not _is_letter(before) and not is_spaced


def _neighbours(line: str, mark: Span) -> tuple[str, str]:
    return line[mark.start - 1 : mark.start] or " ", line[mark.end : mark.end + 1] or " "


def _is_letter(character: str) -> bool:
    return character.isalnum() and character < FIRST_UNSPACED


def _paired(line: str, opener: Span, closer: Span) -> tuple[Span, Span]:
    first, last = opener.end, closer.start
    if last - first > 2:
        first += line[first] in _SPACES and not line[first + 1].isspace()
        last -= line[last - 1] in _SPACES and not line[last - 2].isspace()
    kind = _BRACKETS.get(opener.text, QUOTE)
    return (
        Span(opener.start, first, kind, line[opener.start : first], OPENS),
        Span(last, closer.end, kind, line[last : closer.end], CLOSES),
    )
