"""The punctuation rules of the metrics' tokenisers, for many words at once, one to a line.

mteval-v13a's rules are fixed, and importing and calling sacreBLEU for them would take as long as
the rest of scoring a test set. The tests hold these to its output.
"""

import re
import string
from collections.abc import Iterable
from unicodedata import category

_ENTITIES = {"<skipped>": "", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ALWAYS_APART = [mark for mark in string.punctuation if mark not in "',-."]
# Points and commas stay inside numbers. Matches cannot overlap, which decides runs like `...`.
_STOP_AFTER_TEXT = re.compile(r"([^0-9\n])([.,])")
_STOP_BEFORE_TEXT = re.compile(r"([.,])([^0-9\n])")
_DASH_AFTER_DIGIT = re.compile(r"-(?<=[0-9]-)")
_LETTER = r"[^\W_\u2e80-\U0010ffff]"  # or digit, of a script with spaces between its words
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?!,?\d)")
# Each of these looks back at a mark that is part of its word.
_WITHIN_WORD = "|".join(
    [
        rf"(?<={_LETTER}['׳״]|[\u0300-\u036f]')(?!\d){_LETTER}",
        r"(?<=[lL]·)[lL]",
        r"(?<=\d[.,٫])\d",
        r"(?<=\.)(?<![^\s(\[\"'-]\.)\d",
        r"(?<=-)(?<![^\s(\[\"'“«=:\u2e80-\U0010ffff]-)[$£€]?\.?\d",
    ]
)


def without_punctuation(texts: Iterable[str]) -> list[str]:
    """Put spaces for punctuation, but for apostrophes in words and numbers' signs and points."""
    texts = [text.replace("’", "'").replace("−", "-").replace("–", "-") for text in texts]
    marks = [mark for mark in set("".join(texts)) if category(mark).startswith("P")]
    if not marks:
        return texts
    apart = re.compile(f"[{re.escape(''.join(sorted(marks)))}](?!{_WITHIN_WORD})")
    texts = [apart.sub(" ", text) for text in texts]
    return [_THOUSANDS.sub(lambda x: x[0].replace(",", ""), y) if "," in y else y for y in texts]


def split_13a(words: str) -> str:
    for entity, text in _ENTITIES.items():
        words = words.replace(entity, text)
    return split_western(words)


def split_western(words: str) -> str:
    for mark in _ALWAYS_APART:
        words = words.replace(mark, f" {mark} ")
    words = _STOP_AFTER_TEXT.sub(lambda found: f"{found[1]} {found[2]} ", words)
    words = _STOP_BEFORE_TEXT.sub(lambda found: f" {found[1]} {found[2]}", words)
    return _DASH_AFTER_DIGIT.sub(" - ", words)


def split_international(words: str) -> str:
    from sacrebleu.tokenizers.tokenizer_intl import TokenizerV14International

    return "\n".join(map(TokenizerV14International(), words.split("\n")))
