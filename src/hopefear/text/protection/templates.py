"""A sentence and its translation with slots for their spans, as a memory keeps them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hopefear.text.characters import normalised
from hopefear.text.protection.accelerators import Accelerator
from hopefear.text.protection.layout import WHITE_SPACE, Wrap, rewrapped
from hopefear.text.protection.masking import Masker, are_named
from hopefear.text.protection.masks import ARGUMENT, COUNT, ELEMENT, MASKS, NUMBERED, Span, replaced
from hopefear.text.protection.matching import is_syntax, may_have_syntax
from hopefear.text.protection.pairs import with_elements
from hopefear.text.protection.spans import find_spans, users_spans

_FIRST_SLOT, _MOST_SLOTS = 0x100100, 0x100
_SLOT = re.compile("[\U00100100-\U001001ff]")
_UNBREAKABLE = "\U001000ff"
_LAYOUT = re.compile(f"(?<! ) *+[{WHITE_SPACE[1:]}][{WHITE_SPACE}]*")


class Template(NamedTuple):
    text: str  # the sentence, with plain spaces
    key: str  # without its accelerator too, and with the class of each span
    spans: list[Span]
    accelerator: Accelerator | None

    @classmethod
    def of(cls, masker: Masker, sentence: str) -> "Template":
        text = " ".join(sentence.split())
        if masker.is_raw:
            line, accelerator, spans = masker.words_and_tags(sentence.strip(WHITE_SPACE))
        else:
            line, accelerator, spans = text, None, users_spans(text, masker.patterns)
        classes = [MASKS[span.kind + "1" * (span.kind in NUMBERED)] for span in spans]
        key = " ".join(replaced(line, spans, classes).split()) if spans or accelerator else text
        return cls(normalised("NFC", text), normalised("NFC", key), spans, accelerator)

    def is_kept_by(self, masker: Masker, translation: str) -> bool:
        """Whether it has every span, keeps arguments in order and tags nested, and adds none."""
        if not masker.is_raw:
            return all(span.text in translation for span in self.spans)
        if not self.spans and not self.accelerator and not may_have_syntax(translation):
            return True
        theirs = self._spans_in(masker, translation)[1]
        ours, found = (Counter(span.text for span in side) for side in (self.spans, theirs))
        if ours - found or any(is_syntax(x) and found[x.text] > ours[x.text] for x in theirs):
            return False
        if _elements(self.spans) != _elements(theirs):
            return False
        return are_named(self.spans) or _arguments(self.spans) == _arguments(theirs)

    def with_slots(self, masker: Masker, translation: str) -> str | None:
        """The translation keeps the spans. None if it cannot serve other sentences."""
        if len(self.spans) > _MOST_SLOTS or _SLOT.search(translation) or not masker.is_raw:
            return None
        line, theirs = self._spans_in(masker, translation)
        places: dict[str, list[int]] = {}
        for at, span in enumerate(self.spans):
            places.setdefault(span.text, []).append(at)
        slotted = [span for span in theirs if span.text in places]
        if len(slotted) != len(self.spans):
            return None
        return replaced(line, slotted, [chr(_FIRST_SLOT + places[x.text].pop(0)) for x in slotted])

    def filled(self, with_slots: str) -> str:
        text = self.accelerator.added_to(with_slots) if self.accelerator else with_slots
        return _SLOT.sub(lambda slot: self.spans[ord(slot[0]) - _FIRST_SLOT].text, text)

    def _spans_in(self, masker: Masker, translation: str) -> tuple[str, Sequence[Span]]:
        line = self.accelerator.removed_from(translation) if self.accelerator else translation
        return line, find_spans(line, masker.patterns)


def _arguments(spans: Sequence[Span]) -> list[str]:
    return [span.text for span in spans if span.kind in (ARGUMENT, COUNT)]


def _elements(spans: Sequence[Span]) -> int:
    return sum(span.kind == ELEMENT for span in with_elements(spans))


def laid_out_as(masker: Masker, sentence: str, translation: str) -> str:
    """The translation, with as many line breaks and tabs as the sentence."""
    if all(sentence.count(x) == translation.count(x) for x in WHITE_SPACE[1:]):
        return translation
    wraps = [Wrap(x.start() / len(sentence), x[0]) for x in _LAYOUT.finditer(sentence)]
    text = _LAYOUT.sub(" ", translation)
    # No break may fall within a span.
    spans = find_spans(text, masker.patterns)
    text = replaced(text, spans, [span.text.replace(" ", _UNBREAKABLE) for span in spans])
    return rewrapped(text, wraps).replace(_UNBREAKABLE, " ")
