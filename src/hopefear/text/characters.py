"""Which characters texts have, and where: quick enough to look at every line."""

from collections.abc import Collection, Iterable

import numpy as np

from hopefear.runtime.arrays import Bytes, Flags, Ints
from hopefear.runtime.kernel import inlined, kernel
from hopefear.text.store import Texts
from hopefear.text.words import decode_at

_CODE_POINTS = 0x110000


def characters_in(sets: Iterable[Texts]) -> set[str]:
    seen = np.zeros(_CODE_POINTS, np.bool_)
    for texts in sets:
        _mark_seen(texts.array, texts.starts, texts.ends, seen)
    return set(map(chr, np.flatnonzero(seen).tolist()))


def rows_with(texts: Texts, characters: Collection[str]) -> Flags:
    """Whether each text has any of them."""
    wanted, found = np.zeros(_CODE_POINTS, np.bool_), np.zeros(len(texts), np.bool_)
    if characters:
        wanted[list(map(ord, characters))] = True
        _find(texts.array, texts.starts, texts.ends, wanted, found)
    return found


@kernel
def _mark_seen(data: Bytes, starts: Ints, ends: Ints, seen: Flags) -> None:
    for row in range(len(starts)):
        text = data[starts[row] : ends[row]]
        for at in range(len(text)):
            if not _is_continuation(text[at]):
                seen[np.uint64(decode_at(text, at)[0])] = True


@kernel
def _find(data: Bytes, starts: Ints, ends: Ints, wanted: Flags, found: Flags) -> None:
    for row in range(len(starts)):
        text = data[starts[row] : ends[row]]
        for at in range(len(text)):
            if not _is_continuation(text[at]) and wanted[np.uint64(decode_at(text, at)[0])]:
                found[row] = True
                break


@inlined
def _is_continuation(byte: int) -> bool:
    """Skipping these is faster than stepping by each character's size."""
    return byte & 0xC0 == 0x80
