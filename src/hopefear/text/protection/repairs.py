"""Taking back the syntax, and the marks without partners, that rules write of their own accord."""

import re

from hopefear.text.protection.masking import Masked
from hopefear.text.protection.masks import (
    ANY_MASK,
    CLOSES,
    ELEMENT,
    MASKS,
    OPENS,
    PAIRS,
    QUOTE,
    VARIABLE,
    WORD_MASKS,
    Span,
    replaced,
)
from hopefear.text.protection.matching import SYNTAX, is_syntax
from hopefear.text.protection.pairs import closing_quote, strays, with_pairs
from hopefear.text.protection.spans import find_spans

_SIGN = re.compile(r"[%<>{}$&]")
_MARK = re.compile(r'[()\[\]{}（）【】「」『』《》"“”„«»‹›]')
# Nearly all pairs are like these, and removing them is far quicker than matching marks.
_PLAIN_TEXT = rf"[-\w ,.:;{WORD_MASKS[0]}-{WORD_MASKS[-1]}]+"
_PLAINLY_PAIRED = re.compile(rf'\({_PLAIN_TEXT}\)|"(?<!\w"){_PLAIN_TEXT}"')
_BRACKETS = "(（", ")）", "[【", "]】", "{", "}"
_OPENS_SYNTAX = re.compile(rf"[<&%${{](?=[\w{WORD_MASKS}])")
_SIDES = {MASKS[side + kind]: side for side in (OPENS, CLOSES) for kind in PAIRS}
_PAIRED = re.compile(f"[{min(_SIDES)}-{max(_SIDES)}]")
_SPARE_SPACES = re.compile(r" +(?= |[.,;:!?]+(?: |$))")
_BEFORE_SPEECH, _AFTER_SPEECH = (", ", ": ", "：", "，"), tuple(".!?。！？")


def repaired(output: str, masked: Masked) -> str:
    """`output` has its masks still, so whatever else looks like syntax is not the source's."""
    if _SIGN.search(output) or "--" in output:
        output = _without_syntax(output, masked)
    if _MARK.search(output) and _MARK.search(_PLAINLY_PAIRED.sub("", output)):
        output = _without_strays(output, masked.strays)
    return output


def _without_syntax(output: str, masked: Masked) -> str:
    # As in `a < b` and `Save & close`.
    spaced = set(masked.text).difference(_OPENS_SYNTAX.findall(masked.text))
    output = _OPENS_SYNTAX.sub(lambda sign: sign[0] + " " * (sign[0] in spaced), output)
    found = filter(is_syntax, find_spans(ANY_MASK.sub(" ", output)))
    # Brackets of the source's may have come to enclose words, which must stay.
    added = (x for x in found if x.text[0] not in "<{" or x.text[0] not in masked.text)
    output = _without(output, [span for span in added if span.text not in masked.text])
    # Whatever reads the source's placeholders and tags would stumble over these.
    syntax = "".join(span.text for span in masked.spans if span.kind in (*SYNTAX, VARIABLE))
    signs = "<>" + "".join(x for x in "%{}" if x in syntax) + "&" * ("<" in syntax)
    unsafe = set(signs).difference(masked.text)
    return _without(output, [Span(at, at + 1, "", x) for at, x in enumerate(output) if x in unsafe])


def _without_strays(output: str, of_source: str) -> str:
    """Speech that was opened is closed at the end. Other strays go, unless the source has such."""
    found = _strays(output)
    if found and not of_source and output.endswith(_AFTER_SPEECH) and not _PAIRED.search(output):
        closer = closing_quote(found[-1].text)
        if closer and output[: found[-1].start].endswith(_BEFORE_SPEECH):
            output += closer
            found = _strays(output)
    # Quotation marks change their form in translation, and so do brackets their width.
    allowed = set(map(_family, of_source))
    return _without(output, [mark for mark in found if _family(mark.text) not in allowed])


def _strays(output: str) -> list[Span]:
    marks = [Span(*x.span(), "", x[0]) for x in _MARK.finditer(output)]
    if len(marks) < 2:
        return marks
    # A pair of the model's own must not straddle one of the source's.
    masks = [Span(*x.span(), ELEMENT, x[0], _SIDES[x[0]]) for x in _PAIRED.finditer(output)]
    return strays(output, with_pairs(output, masks))


def _family(mark: str) -> str:
    return next((each for each in _BRACKETS if mark in each), QUOTE)


def _without(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    return _SPARE_SPACES.sub("", replaced(text, spans, [""] * len(spans))).strip(" ")
