"""The metrics' tokenisers. They give sacreBLEU's tokens, but apply the rules once per word.

mteval-v13a's rules are fixed, and importing and calling sacreBLEU for them would take as long as
the rest of scoring a test set. The tests hold these to its output.
"""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from unicodedata import category

import numpy as np

from hopefear.runtime.arrays import Bytes, take_rows
from hopefear.runtime.hashing import number_distinct
from hopefear.text.store import Texts
from hopefear.text.words import JOINS, STANDS_ALONE, Tokens, character_roles, split_words

_HAN = "[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]+"
# Kana, Thai, Lao, Tibetan, Burmese and Khmer: like Han, written without spaces between words.
_OTHER_UNSPACED = "[\u3040-\u30ff\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]+"
_SCRIPT_SAMPLE = 200
# The rules of `zh` and `intl` look at a word's neighbours, so they treat a line's ends apart.
_OPENS_LINE, _CLOSES_LINE = 1, 2
_BEFORE, _AFTER = (b" ", b"", b" ", b""), (b" ", b" ", b"", b"")
_VISIBLE_SPACE = "\x00"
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


def suited_tokenizer(texts: Texts) -> str:
    """Choose `zh` for Chinese, `char` for other unspaced scripts and `13a` for the rest."""
    sample = " ".join(texts.sample(_SCRIPT_SAMPLE))
    if sample.isascii():
        return "13a"
    han, other = (sum(map(len, re.findall(script, sample))) for script in (_HAN, _OTHER_UNSPACED))
    # An unspaced character says about as much as three letters.
    if 4 * (han + other) <= len("".join(sample.split())):
        return "13a"
    return "char" if 10 * other > han else "zh"


@dataclass(frozen=True)
class Tokenizer:
    name: str
    lowercase: bool = False
    strip_punctuation: bool = False
    count_spaces: bool = False  # with `char`, the gap between two words is a token too
    _rewritten: dict[tuple[bytes, int], bytes] = field(default_factory=dict, compare=False)

    def normalized(self, texts: Texts) -> Texts:
        if self.lowercase:
            texts = Texts.of(map(str.lower, texts))
        if self.strip_punctuation:
            texts = Texts.of(without_punctuation(texts))
        return texts

    def __call__(self, texts: Texts) -> Tokens:
        texts = self.normalized(texts)
        if self.count_spaces:
            texts = Texts.of(_VISIBLE_SPACE.join(text.split()) for text in texts)
        if self.name == "13a":
            texts = _without_hyphenation(texts)
        tokens, words = split_words(texts, _roles(self.name))
        return tokens if self.name in ("none", "char") else self._apply_rules(tokens, words)

    def _apply_rules(self, tokens: Tokens, words: Texts) -> Tokens:
        places = np.zeros(len(words), np.uint64)
        if self.name != "13a":
            filled = tokens.lengths > 0
            places[tokens.starts[:-1][filled]] |= _OPENS_LINE
            places[tokens.starts[1:][filled] - 1] |= _CLOSES_LINE
        numbers, firsts = number_distinct(tokens.keys + places)
        rewritten = self._rewrite(words.take(firsts).encoded(), places[firsts].tolist())
        pieces, _ = split_words(Texts.of_bytes(rewritten), _roles("none"))
        items, word_starts = take_rows(pieces.starts, numbers)
        return Tokens(pieces.keys[items], word_starts[tokens.starts])

    def _rewrite(self, words: list[bytes], places: list[int]) -> list[bytes]:
        known = self._rewritten
        marked = {at: (word, places[at]) for at, word in enumerate(words) if not word.isalnum()}
        new = [each for each in marked.values() if each not in known]
        lines = b"\n".join([_BEFORE[place] + word + _AFTER[place] for word, place in new])
        known.update(zip(new, _RULES[self.name](lines.decode()).encode().split(b"\n")))
        for at, each in marked.items():
            words[at] = known[each]
        return words


def _without_hyphenation(texts: Texts) -> Texts:
    """Rejoin words broken across the lines of one text, the one rule of 13a that spans words."""
    if b"-\n" not in texts.compacted().data:
        return texts
    return Texts.of(text.rstrip().replace("-\n", "") for text in texts)


@cache
def _roles(name: str) -> Bytes:
    roles = character_roles(STANDS_ALONE if name == "char" else JOINS)
    if name == "zh":
        from sacrebleu.tokenizers.tokenizer_zh import _UCODE_RANGES

        for first, last in _UCODE_RANGES:
            # sacreBLEU compares strings, and a few of its bounds are two characters long.
            span = roles[ord(first[0]) + (len(first) > 1) : ord(last[0]) + 1]
            span[span == JOINS] = STANDS_ALONE
    return roles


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


_RULES = {"13a": split_13a, "zh": split_western, "intl": split_international}
