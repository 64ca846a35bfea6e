"""The punctuation rules of the metrics' tokenisers, for many words at once, one to a line.

mteval-v13a's rules are fixed, and importing and calling sacreBLEU for them would take as long as
the rest of scoring a test set. The tests hold these to its output.
"""

import re
import string

_ENTITIES = {"<skipped>": "", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ALWAYS_APART = [mark for mark in string.punctuation if mark not in "',-."]
# Points and commas stay inside numbers. Matches cannot overlap, which decides runs like `...`.
_STOP_AFTER_TEXT = re.compile(r"([^0-9\n])([.,])")
_STOP_BEFORE_TEXT = re.compile(r"([.,])([^0-9\n])")
_DASH_AFTER_DIGIT = re.compile(r"-(?<=[0-9]-)")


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
