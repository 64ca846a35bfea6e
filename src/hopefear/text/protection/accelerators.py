"""The mark before a menu's shortcut letter, as in `Cl&ose` and `_Close`."""

import re
from collections.abc import Container
from typing import NamedTuple

from hopefear.text.protection.masks import ARGUMENT, COUNT, TAG, Span
from hopefear.text.words import FIRST_UNSPACED

# `R&D`, `&amp;`, `a=1&b=2` and `max_size` have none. Nor has `_start`, unless it is in a label.
_ACCELERATOR = re.compile(
    r"""(?<![\w&/=.%$-]) (?: (?:[^\W\d_]*[^\W\dA-Z_])?(&)(?!\w+[;=]) | [A-Z](&)(?=[a-z]+\b(?![;=]))
    | (?:[A-Z][^\W\dA-Z_]*(?=_[^\WA-Z])|[A-Z][a-z]+-)?(_) ) (?=[^\W\d_]+\b(?![(]|\.\w))""",
    re.VERBOSE,
)
_WITHIN_WORD = re.compile(r"(?<![\w&/=.%$-])([^\W\dA-Z_]+)_(?=([^\W\dA-Z_]+)\b(?![(]|\.\w))")
_IN_TRANSLATION = r"\s?\({0}\w\)|{0}(?=[^\W_])"
_MOST_LABEL_WORDS = 6


class Accelerator(NamedTuple):
    mark: str
    letter: str

    def removed_from(self, translation: str) -> str:
        return re.sub(_IN_TRANSLATION.format(self.mark), "", translation, count=1)

    def added_to(self, text: str) -> str:
        """Before the same letter if the text has it, best at the start of a word; else its first.

        Chinese, Japanese and Korean give the letter in brackets.
        """
        letter = re.escape(self.letter)
        for pattern in (rf"(?<!\w){letter}", letter, rf"[^\W\d_{FIRST_UNSPACED}-\U0010ffff]"):
            if found := re.search(pattern, text, re.IGNORECASE):
                return text[: found.start()] + self.mark + text[found.start() :]
        label = text.rstrip(".…:：")
        return f"{label}({self.mark}{self.letter.upper()}){text[len(label) :]}"


def without_accelerator(
    line: str, spans: list[Span], words: Container[str]
) -> tuple[str, Accelerator | None]:
    """`spans` are those of the line as it stands, and `words` those of its language."""
    found = list(_ACCELERATOR.finditer(line)) if "&" in line or "_" in line else []
    if not found and line.count("_") == 1:
        found = [x for x in _WITHIN_WORD.finditer(line) if _is_one_word(x[1], x[2], words)]
    if len(found) != 1:
        return line, None
    at = found[0].end() - 1
    is_label = not line[0].islower() and len(line.split()) <= _MOST_LABEL_WORDS and len(spans) == 1
    if line[at] == "_" and not is_label and not line[at + 1].isupper():
        return line, None
    for span in spans:
        is_more_than_word = span.kind in (ARGUMENT, COUNT, TAG) or not span.text.isidentifier()
        if span.start <= at < span.end and (is_more_than_word or line[at + 1 : span.end].isupper()):
            return line, None
    return line[:at] + line[at + 1 :], Accelerator(line[at], line[at + 1])


def _is_one_word(before: str, after: str, words: Container[str]) -> bool:
    """`hi_dden` is. `file_name` and `time_t` are code, even if `filename` and `timet` are words."""
    are_words = all(len(part) > 1 and part in words for part in (before, after))
    return len(after) > 1 and not are_words and before + after in words
