"""Masks: private-use characters, one for each class of span, and the tokens that name them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# A model stores these names. The first group stand for words, and the rest for marks.
ARGUMENT, COUNT, VARIABLE = "argument", "count", "variable"
NUMBER, QUANTITY, OPTION, CODE = "number", "quantity", "option", "code"
MATCH = "match"  # a sentence that the memory translates
TAG, BREAK = "tag", "break"
ELEMENT, QUOTE, PARENTHESIS, BRACKET, BRACE = "element", "quote", "parenthesis", "bracket", "brace"
PAIRS = (ELEMENT, QUOTE, PARENTHESIS, BRACKET, BRACE)
# A sentence's spans of these classes are numbered, so that they may change places. Those from the
# last number on share it, and keep their order.
NUMBERED, LAST_NUMBER = (VARIABLE, NUMBER, QUANTITY, OPTION, CODE), 6

OPENS, CLOSES = "open-", "close-"
_WORDS = [ARGUMENT, COUNT, MATCH]
_WORDS += [f"{kind}{number}" for kind in NUMBERED for number in range(1, LAST_NUMBER + 1)]
_MARKS = [TAG, BREAK, *(side + kind for kind in PAIRS for side in (OPENS, CLOSES))]
MASKS = {name: chr(code) for code, name in enumerate([*_WORDS, *_MARKS], 0x100000)}
WORD_MASKS = "".join(MASKS[name] for name in _WORDS)
MARK_MASKS = "".join(MASKS[name] for name in _MARKS)
# `re` tries a list of such high characters one by one, and a range at once.
ANY_MASK = re.compile(f"([{WORD_MASKS[0]}-{MARK_MASKS[-1]}])")
_BLOCK_TAG = re.compile(r"</?(?:br|hr|p|div|h[1-6]|li|[uod]l|d[td]|t[rdh]|table)\b", re.IGNORECASE)


class Span(NamedTuple):
    """Characters start:end of a line. A pair of marks is two spans."""

    start: int
    end: int
    kind: str
    text: str
    side: str = ""  # OPENS or CLOSES, for one of a pair
    number: int = 0

    @property
    def mask(self) -> str:
        return MASKS[f"{self.side}{self.kind}{self.number or ''}"]

    @property
    def is_word(self) -> bool:
        return self.kind in (ARGUMENT, COUNT, MATCH, *NUMBERED)

    @property
    def is_barrier(self) -> bool:
        """Whether no word may move across it."""
        return self.kind == BREAK or (not self.is_word and bool(_BLOCK_TAG.match(self.text)))

    @property
    def is_ordered(self) -> bool:
        """Whether it keeps its place among the other such spans."""
        is_tag = self.kind == TAG or (self.kind == ELEMENT and self.side == OPENS)
        return is_tag or self.kind in (ARGUMENT, COUNT) or self.number == LAST_NUMBER


def replaced(line: str, spans: Sequence[Span], texts: Sequence[str]) -> str:
    """The line, with a text in place of each of these spans, which are in order."""
    parts: list[str] = []
    done = 0
    for span, text in zip(spans, texts):
        parts += line[done : span.start], text
        done = span.end
    return "".join(parts) + line[done:]


def blanked(line: str, spans: Sequence[Span], filler: str) -> str:
    """The line with its spans overwritten, and everything else in its place."""
    return replaced(line, spans, [filler * (x.end - x.start) for x in spans]) if spans else line
