"""From a translation with masks to text."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from hopefear.text.letter_case import in_capitals
from hopefear.text.preparation.notation import JOINER, SPACE, mask_in
from hopefear.text.protection.layout import rewrapped
from hopefear.text.protection.masking import Masked, Masker
from hopefear.text.protection.masks import (
    ANY_MASK,
    BREAK,
    CLOSES,
    CODE,
    ELEMENT,
    MASKS,
    NUMBER,
    OPENS,
    OPTION,
    QUANTITY,
    TAG,
    Span,
)
from hopefear.text.protection.pairs import partners
from hopefear.text.protection.repairs import repaired
from hopefear.text.words import FIRST_UNSPACED

_SPACES = " \xa0\u202f\u3000"
_LETTER = rf"[^\W{FIRST_UNSPACED}-\U0010ffff]"
# What would become part of a span if it touched it, before and after. The group is dropped.
_MERGES = {
    OPTION: (rf"(?:{_LETTER}|([-/.=]+))$", rf"{_LETTER}|([-/.]+)(?=\w)"),
    CODE: (rf"(?:{_LETTER}|([/.@]+))$", rf"{_LETTER}|([/.@]+)(?=\w)"),
    NUMBER: (rf"(?:{_LETTER}|[.,]|([-+]+))$", rf"{_LETTER}|[.,](?=\d)"),
    "": (rf"{_LETTER}$", _LETTER),
}
_MERGES[QUANTITY] = _MERGES[NUMBER]


def restored(masker: Masker, output: str, masked: Masked) -> str:
    """`output` has each of the source's masks once, and its pairs nest."""
    if not masker.is_raw:
        parts = ANY_MASK.split(output)
        parts[1::2] = [span.text for span in spans_of(parts[1::2], masked)]
        return "".join(parts)
    output = repaired(output, masked)
    if output[:1].isspace() or output[-1:].isspace():
        output = _trimmed_like(masked.line, output)
    if masked.in_capitals:
        output = in_capitals(output, masker.dotted_i[1])
    if masked.accelerator:
        output = masked.accelerator.added_to(output)
    if masked.wraps:
        segments = enumerate(output.split(MASKS[BREAK]))
        wrapped = (rewrapped(text.strip(" "), masked.wraps.get(at, ())) for at, text in segments)
        output = MASKS[BREAK].join(wrapped)
    if masked.spans:
        output = _unmasked(output, masked)
    return masked.lead + output + masked.trail


def spans_of(masks: Iterable[str], masked: Masked) -> Iterator[Span]:
    """The span that each of an output's masks stands for."""
    spans = list(masked.spans)
    closers = dict(partners(spans))
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for at, span in enumerate(spans):
        waiting[span.mask].append(at)
    open_pairs: list[int] = []
    for mask in masks:
        at = waiting[mask].popleft()
        if spans[at].side == OPENS:
            open_pairs.append(closers[at])
        yield spans[open_pairs.pop() if spans[at].side == CLOSES else at]


def _trimmed_like(line: str, output: str) -> str:
    """In some languages, rules write spaces of their own. The line may end in a no-break one."""
    return line[: len(line) - len(line.lstrip())] + output.strip() + line[len(line.rstrip()) :]


def _unmasked(output: str, masked: Masked) -> str:
    parts = ANY_MASK.split(output)
    spans = list(spans_of(parts[1::2], masked))
    for at, (before, after) in enumerate(zip([None, *spans], [*spans, None])):
        parts[2 * at] = _between(before, parts[2 * at], after, masked.line)
    parts[1::2] = [span.text for span in spans]
    return "".join(parts)


def _between(before: Span | None, text: str, after: Span | None, line: str) -> str:
    """Space the text between two spans so that it changes neither."""
    if before and (before.kind == BREAK or before.side == OPENS):
        text = _inner_space(before, line[before.end : before.end + 1]) + text.lstrip(_SPACES)
    elif before and (merger := _merger(before, 1).match(text)):
        is_as_in_source = _merger(before, 1).match(line, before.end)
        text = text if is_as_in_source else " " + text[merger.end() * bool(merger.lastindex) :]
    opens_line = before and (before.is_barrier or (before.kind == TAG and not before.start))
    if before and opens_line and line[before.end : before.end + 2].strip()[:1].isupper():
        text = re.sub(r"^ ?\w", lambda start: start[0].upper(), text)
    if after and (after.kind == BREAK or after.side == CLOSES):
        text = text.rstrip(_SPACES) + _inner_space(after, line[after.start - 1 : after.start])
    elif after and (merger := _merger(after, 0).search(text, max(len(text) - 4, 0))):
        is_as_in_source = _merger(after, 0).search(line, max(after.start - 1, 0), after.start)
        kept = merger.start() if merger.lastindex else len(text)
        text = text if is_as_in_source else text[:kept] + " " * bool(kept or before)
    if before and after and before.is_word and after.is_word:
        return text if any(x.isspace() or x.isalpha() for x in text) else text + " "
    were_joined = before and after and before.end == after.start
    return "" if were_joined and text == " " else text


def _inner_space(span: Span, neighbour: str) -> str:
    """Other marks have theirs in their text."""
    return " " * (span.kind == ELEMENT and neighbour == " ")


def _merger(span: Span, side: int) -> re.Pattern[str]:
    return re.compile(_MERGES.get(span.kind, _MERGES[""])[side])


def shown(masker: Masker, tokens: list[str], masked: Masked) -> list[str]:
    """Tokens, with its text for each mask. A span's spaces are written as in other tokens."""
    if not masked.spans and not masked.in_capitals:
        return tokens
    masks = {at: x for at, token in enumerate(tokens) if (x := mask_in(token, masker.tokenizer))}
    written = [in_capitals(x, masker.dotted_i[1]) if masked.in_capitals else x for x in tokens]
    for at, span in zip(masks, spans_of(masks.values(), masked)):
        text = SPACE.join(span.text.split()) or SPACE
        written[at] = tokens[at].replace(tokens[at].strip(JOINER), text)
    return written
