"""From a line to the text that a model translates, and all that is needed to get back."""

import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from hopefear.text.letter_case import lowered
from hopefear.text.protection.accelerators import Accelerator, without_accelerator
from hopefear.text.protection.layout import (
    WHITE_SPACE,
    Wrap,
    find_gaps,
    segments_between,
    sentence_breaks,
)
from hopefear.text.protection.masks import (
    ANY_MASK,
    ARGUMENT,
    BREAK,
    CODE,
    COUNT,
    LAST_NUMBER,
    NUMBER,
    NUMBERED,
    OPTION,
    QUOTE,
    VARIABLE,
    Span,
    replaced,
)
from hopefear.text.protection.pairs import partners, strays, with_pairs, without_pairs
from hopefear.text.protection.spans import compiled, find_spans, joined, users_spans

# These stand for all such spans. `-name` may be dialogue, and `[name]` a remark.
_ONE_DASH, _IN_BRACKETS = "-word", "[word]"
# A placeholder that is filled by its position.
_UNNUMBERED = re.compile(r"%(?![0-9]+(?:\$|\b(?![.]\d))|[({%])(?<!%%)|\{(?:[:!][^}]*)?\}")


@dataclass(frozen=True)
class Protection:
    """What a model stores. Only the patterns are the user's, and the rest is from the corpus."""

    patterns: Sequence[str] = ()
    translated: Sequence[str] = ()  # spans that translators do not keep, such as `3` for `three`
    marks: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each pair's usual form
    capitalises_nouns: bool = False  # the source language does

    def with_patterns(self, patterns: str | Sequence[str]) -> "Protection":
        further = [patterns] if isinstance(patterns, str) else list(patterns)
        compiled(further)
        return replace(self, patterns=list(dict.fromkeys([*self.patterns, *further])))


class Masked(NamedTuple):
    text: str  # with a mask for each span
    line: str = ""  # what the spans are places in
    spans: Sequence[Span] = ()  # each with the text that the output gets
    lead: str = ""  # white space
    trail: str = ""
    wraps: Mapping[int, list[Wrap]] = {}  # by the number of breaks before them
    accelerator: Accelerator | None = None
    in_capitals: bool = False
    strays: str = ""  # marks without partners, which the output may then have too


@dataclass(frozen=True)
class Masker:
    protection: Protection
    tokenizer: str  # the source's
    language: str = ""  # of the source
    spaced_target: bool = True
    dotted_i: tuple[bool, bool] = (False, False)  # whether the capital of i is İ, on each side
    words: Container[str] = ()  # of the source language, in lower case

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        return compiled(self.protection.patterns)

    @cached_property
    def _translated(self) -> frozenset[str]:
        return frozenset(self.protection.translated)

    @property
    def is_raw(self) -> bool:
        """In tokenised text, and in words to be spelt, only the user's patterns apply."""
        return self.tokenizer not in ("none", "char")

    @property
    def is_idle(self) -> bool:
        return not self.is_raw and not self.patterns

    def mask(self, text: str) -> Masked:
        if not self.is_raw:
            spans = users_spans(text, [*self.patterns, ANY_MASK])
            if self.tokenizer == "none":
                spans = [_to_whole_tokens(text, span) for span in spans]
            return self._with_spans(Masked(text, text), _numbered(joined(text, spans)))
        masked = self.analyse(text)
        return self._with_spans(masked, self._as_in_target(masked.line, list(masked.spans)))

    def analyse(self, text: str, for_training: bool = False) -> Masked:
        """Find a raw line's spans, as it spells them, and number them. Its text is not masked."""
        line = text.strip(WHITE_SPACE)
        lead = text[: len(text) - len(text.lstrip(WHITE_SPACE))]
        trail = text[len(lead) + len(line) :]
        line, accelerator, spans = self.words_and_tags(line)
        spans = with_pairs(line, spans, self._translated & {"'"})
        unpaired = "" if for_training else "".join(mark.text for mark in strays(line, spans))
        spans = without_pairs(spans, self._translated) if spans else spans
        spans, wraps = self.with_breaks(line, spans, self.language)
        in_capitals = not for_training and _is_in_capitals(line, spans)
        layout = lead, trail, _by_segment(line, spans, wraps) if wraps else {}
        return Masked(line, line, _numbered(spans), *layout, accelerator, in_capitals, unpaired)

    def words_and_tags(self, line: str) -> tuple[str, Accelerator | None, list[Span]]:
        """Return the line without its accelerator, that, and the spans that need no partner."""
        spans = find_spans(line, self.patterns)
        users = users_spans(line, self.patterns) if self.patterns else []
        has_mark = any("_" in span.text or "&" in span.text for span in users)
        accelerator = None
        if not has_mark:
            line, accelerator = without_accelerator(line, spans, self.words)
        spans = find_spans(line, self.patterns) if accelerator else spans
        return line, accelerator, [span for span in spans if not self._is_translated(span)]

    def with_breaks(
        self, line: str, spans: list[Span], language: str
    ) -> tuple[list[Span], list[Span]]:
        """Add the breaks to a line's spans. Also return its wraps."""
        breaks, wraps = find_gaps(line, spans)
        spans = sorted(spans + breaks) if breaks else spans
        if boundaries := sentence_breaks(line, spans, language):
            starts = {span.start for span in boundaries}
            return sorted(spans + boundaries), [x for x in wraps if x.start not in starts]
        return spans, wraps

    def _is_translated(self, span: Span) -> bool:
        if translatable_as(span) not in self._translated:
            return False
        return not any(pattern.search(span.text) for pattern in self.patterns)

    def _as_in_target(self, line: str, spans: list[Span]) -> list[Span]:
        """Give marks, and the gaps between sentences, the form that the target language has."""
        marks = self.protection.marks
        for first, last in partners(spans):
            opener, closer = spans[first], spans[last]
            usual = marks.get(opener.text + closer.text)
            usual = usual or (marks.get(QUOTE) if opener.kind == QUOTE else None)
            if usual and not line.endswith("=", 0, opener.start):  # as in name="value"
                spans[first] = opener._replace(text=usual[0])
                spans[last] = closer._replace(text=usual[1])
        for at, span in enumerate(spans):
            is_plain_gap = span.kind == BREAK and span.text in ("", " ")
            if is_plain_gap and not line.endswith(">", 0, span.start):
                spans[at] = span._replace(text=" " * self.spaced_target)
        return spans

    def _with_spans(self, masked: Masked, spans: list[Span]) -> Masked:
        text = with_masks(masked.line, spans) if spans else masked.line
        if masked.in_capitals:
            text = lowered(text, self.dotted_i[0])
        return masked._replace(text=text, spans=spans)


def with_masks(line: str, spans: Sequence[Span], spaced: bool = True) -> str:
    gap = " " * spaced
    return replaced(line, spans, [gap + x.mask + gap if x.kind == BREAK else x.mask for x in spans])


def translatable_as(span: Span) -> str | None:
    """The name under which a corpus may show that a span is ordinary text, if it may."""
    if span.kind == OPTION and len(span.text) > 2 and span.text[1:].isalpha():
        return _ONE_DASH
    if span.kind == CODE and span.text[0] == "[" and span.text[1:-1].isalpha():
        return _IN_BRACKETS
    is_entity = span.kind == CODE and span.text[0] == "&"
    return span.text if span.kind == NUMBER or is_entity else None


def _to_whole_tokens(line: str, span: Span) -> Span:
    start = line.rfind(" ", 0, span.end - len(span.text.lstrip())) + 1
    end = line.find(" ", span.start + len(span.text.rstrip()))
    end = len(line) if end < 0 else end
    return Span(start, end, span.kind, line[start:end])


def are_named(spans: Sequence[Span]) -> bool:
    placeholders = [span.text for span in spans if span.kind in (ARGUMENT, COUNT)]
    return len(placeholders) > 1 and not any(map(_UNNUMBERED.search, placeholders))


def _numbered(spans: list[Span]) -> list[Span]:
    """Several placeholders that all have names or numbers become variables, which may move."""
    if not spans:
        return spans
    may_move = are_named(spans)
    counts: Counter[str] = Counter()
    for at, span in enumerate(spans):
        kind = VARIABLE if may_move and span.kind in (ARGUMENT, COUNT) else span.kind
        if kind in NUMBERED:
            counts[kind] += 1
            spans[at] = span._replace(kind=kind, number=min(counts[kind], LAST_NUMBER))
        elif kind == BREAK:
            counts.clear()
    return spans


def _by_segment(line: str, spans: list[Span], wraps: list[Span]) -> dict[int, list[Wrap]]:
    starts, ends = zip(*segments_between(line, [span for span in spans if span.kind == BREAK]))
    found: dict[int, list[Wrap]] = {}
    segment = 0
    for wrap in wraps:
        while wrap.start >= ends[segment]:
            segment += 1
        share = (wrap.start - starts[segment]) / (ends[segment] - starts[segment])
        found.setdefault(segment, []).append(Wrap(share, wrap.text))
    return found


def _is_in_capitals(line: str, spans: list[Span]) -> bool:
    text = replaced(line, spans, [" "] * len(spans)) if spans else line
    if not text.isupper():
        return False
    letters = list(filter(str.isalpha, text))
    return len(letters) > 1 and all(map(str.isupper, letters))
