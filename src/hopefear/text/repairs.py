"""Undoing what is no part of the text: subword pieces, and accents saved apart from letters."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hopefear.text.store import Texts

_CONTINUES_WORD = b"@@ "  # subword-nmt and fastBPE
_OPENS_WORD = "▁".encode()  # SentencePiece


class Repairs(NamedTuple):
    markers: list[bytes]  # of the pieces to join
    compose: bool

    @classmethod
    def needed(cls, hypotheses: Texts, references: Sequence[Texts]) -> "Repairs":
        """Join the kinds of piece that no reference has, and compose if any file is in NFD."""
        used = [marker for marker in (_CONTINUES_WORD, _OPENS_WORD) if _uses([hypotheses], marker)]
        markers = [marker for marker in used if not _uses(references, marker)]
        return cls(markers, any(map(_is_decomposed, [hypotheses, *references])))

    def __call__(self, texts: Texts) -> Texts:
        if not self.markers and not self.compose:
            return texts
        lines = texts.encoded()
        if _CONTINUES_WORD in self.markers:
            lines = [line.rstrip().replace(_CONTINUES_WORD, b"") for line in lines]
        if _OPENS_WORD in self.markers:
            lines = [
                line.replace(b" ", b"").replace(_OPENS_WORD, b" ") if _OPENS_WORD in line else line
                for line in lines
            ]
        if self.compose:
            lines = [unicodedata.normalize("NFC", line.decode()).encode() for line in lines]
        return Texts.of_bytes(lines)


def _uses(sets: Iterable[Texts], marker: bytes) -> bool:
    # A search for one byte is many times as fast, and nearly always settles it.
    return any(x.data.find(marker[:1]) >= 0 and x.data.find(marker) >= 0 for x in sets)


def _is_decomposed(texts: Texts) -> bool:
    """A stray combining accent does not count: such files score as they do in sacreBLEU."""
    differs = False
    for text in (piece.decode(errors="ignore") for piece in texts.pieces() if not piece.isascii()):
        if not unicodedata.is_normalized("NFD", text):
            return False
        differs = differs or not unicodedata.is_normalized("NFC", text)
    return differs
