"""Normalising text before it is scored: subword pieces, Unicode form and invisible characters."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hopefear.text.characters import characters_in, normalised, rows_with
from hopefear.text.letter_case import has_dotted_i, lowered
from hopefear.text.store import Texts

_CONTINUES_WORD = b"@@ "  # subword-nmt and fastBPE
_OPENS_WORD = "▁".encode()  # SentencePiece
# Unicode's default-ignorable characters, but for the two joiners, which spell words in Persian and
# in Indian scripts.
INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]"
)
_SAMPLE, _FIRST_BYTES = 1000, 1 << 16


class Repairs(NamedTuple):
    markers: list[bytes]  # of the pieces to join
    compose: bool
    drop_invisible: bool = False
    capitals: str = ""  # of `İI`, those to be lower-cased as in Turkish

    @classmethod
    def needed(cls, hypotheses: Texts, references: Sequence[Texts]) -> "Repairs":
        """Join the kinds of piece that no reference has, and compose if any file is in NFD."""
        used = [marker for marker in (_CONTINUES_WORD, _OPENS_WORD) if _uses([hypotheses], marker)]
        markers = [marker for marker in used if not _uses(references, marker)]
        return cls(markers, any(map(_is_decomposed, [hypotheses, *references])))

    def for_error_rates(self, sets: Sequence[Texts], lowercase: bool) -> "Repairs":
        """Error rates need not agree with sacreBLEU, so a single line is enough for a repair."""
        characters = characters_in(each for each in sets if not _is_ascii(each))
        compose = not are_composed(sets, characters)
        invisible = bool(INVISIBLE.search("".join(characters)))
        capitals = _turkish_capitals(sets, characters) if lowercase else ""
        return Repairs(self.markers, self.compose or compose, invisible, capitals)

    def __call__(self, texts: Texts) -> Texts:
        if not any(self):
            return texts
        lines = texts.encoded()
        if _CONTINUES_WORD in self.markers:
            lines = [line.rstrip().replace(_CONTINUES_WORD, b"") for line in lines]
        if _OPENS_WORD in self.markers:
            lines = [
                line.replace(b" ", b"").replace(_OPENS_WORD, b" ") if _OPENS_WORD in line else line
                for line in lines
            ]
        if self.compose or self.drop_invisible:
            signs = [x for x in characters_in([texts]) if may_compose(x) or INVISIBLE.match(x)]
            for row in np.flatnonzero(rows_with(texts, signs)).tolist():
                text = lines[row].decode()
                text = INVISIBLE.sub("", text) if self.drop_invisible else text
                lines[row] = normalised("NFC", text).encode()
        for capital in self.capitals:
            small = lowered(capital, dotted_i=True)
            lines = [line.replace(capital.encode(), small.encode()) for line in lines]
        return Texts.of_bytes(lines)


def may_compose(character: str) -> bool:
    """Whether NFC could change a text that has it: a mark, a Hangul letter or a duplicate."""
    is_part = unicodedata.category(character)[0] == "M" or "\u1100" <= character <= "\u11ff"
    return is_part or not unicodedata.is_normalized("NFC", character)


def are_composed(sets: Iterable[Texts], characters: Iterable[str]) -> bool:
    """Whether all are in NFC. `characters` are those that they have."""
    signs = list(filter(may_compose, characters))
    texts = (text for each in sets for text in each.take(np.flatnonzero(rows_with(each, signs))))
    return all(unicodedata.is_normalized("NFC", text) for text in texts)


def _is_ascii(texts: Texts) -> bool:
    return bool(texts.array.max(initial=0) < 0x80)


def _turkish_capitals(sets: Sequence[Texts], characters: set[str]) -> str:
    if characters.isdisjoint("İı\u0307"):
        return ""
    sample = normalised("NFC", " ".join(line for each in sets for line in each.sample(_SAMPLE)))
    return "İI" if has_dotted_i(sample) else "İ"


def _uses(sets: Iterable[Texts], marker: bytes) -> bool:
    # A search for one byte is many times as fast, and nearly always settles it.
    return any(x.data.find(marker[:1]) >= 0 and x.data.find(marker) >= 0 for x in sets)


def _is_decomposed(texts: Texts) -> bool:
    """A stray combining accent does not count: such files score as they do in sacreBLEU."""
    # The beginning nearly always settles it, without decoding the rest.
    if not unicodedata.is_normalized("NFD", texts.data[:_FIRST_BYTES].decode(errors="ignore")):
        return False
    differs = False
    for text in (piece.decode(errors="ignore") for piece in texts.pieces() if not piece.isascii()):
        if not unicodedata.is_normalized("NFD", text):
            return False
        differs = differs or not unicodedata.is_normalized("NFC", text)
    return differs
