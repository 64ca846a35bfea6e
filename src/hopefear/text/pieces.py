"""Joining subword pieces back into words."""

from collections.abc import Iterable

from hopefear.text.store import Texts

_CONTINUES_WORD = b"@@ "  # subword-nmt and fastBPE
_OPENS_WORD = "▁".encode()  # SentencePiece


def joinable_markers(hypotheses: Texts, references: Iterable[Texts]) -> list[bytes]:
    """Return the piece markers that the hypotheses use and the references do not."""
    markers = [marker for marker in (_CONTINUES_WORD, _OPENS_WORD) if _uses(hypotheses, marker)]
    return [mark for mark in markers if not any(_uses(texts, mark) for texts in references)]


def _uses(texts: Texts, marker: bytes) -> bool:
    # A search for one byte is many times as fast, and nearly always settles it.
    return marker[:1] in texts.data and marker in texts.data


def join_pieces(texts: Texts, markers: list[bytes]) -> Texts:
    if not markers:
        return texts
    lines = texts.encoded()
    if _CONTINUES_WORD in markers:
        lines = [line.rstrip().replace(_CONTINUES_WORD, b"") for line in lines]
    if _OPENS_WORD in markers:
        lines = [
            line.replace(b" ", b"").replace(_OPENS_WORD, b" ") if _OPENS_WORD in line else line
            for line in lines
        ]
    return Texts.of_bytes(lines)
