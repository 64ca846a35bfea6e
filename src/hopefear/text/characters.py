"""Unicode: which characters texts have, and normalisation, in linear time."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import partial
from itertools import groupby
from typing import Literal

import numpy as np

from hopefear.runtime.arrays import Bytes, Flags, Ints
from hopefear.runtime.kernel import kernel
from hopefear.text.store import Texts
from hopefear.text.words import decode_at

_CODE_POINTS = 0x110000
Form = Literal["NFC", "NFD", "NFKC"]

_SHORT_TEXT = 500
# Every combining mark is in this class, and so are the two letters that decompose into one.
_LONG_RUN = re.compile(r"(?:[^\x00-\u02ff\w]|[\uff9e\uff9f]){32,}")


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
        # Only a byte that begins one of the characters is worth decoding.
        leads = np.isin(np.arange(256), [character.encode()[0] for character in characters])
        _find(texts.array, texts.starts, texts.ends, leads, wanted, found)
    return found


@kernel
def _mark_seen(data: Bytes, starts: Ints, ends: Ints, seen: Flags) -> None:
    for row in range(len(starts)):
        text = data[starts[row] : ends[row]]
        for at in range(len(text)):
            if text[at] < 0x80:
                seen[text[at]] = True
            elif text[at] >= 0xC0:
                seen[np.uint64(decode_at(text, at)[0])] = True


@kernel
def _find(data: Bytes, starts: Ints, ends: Ints, leads: Flags, wanted: Flags, found: Flags) -> None:
    for row in range(len(starts)):
        text = data[starts[row] : ends[row]]
        for at in range(len(text)):
            if leads[text[at]] and wanted[np.uint64(decode_at(text, at)[0])]:
                found[row] = True
                break


def normalised(form: Form, text: str) -> str:
    """As `unicodedata.normalize`, whose insertion sort is quadratic in a run of marks."""
    if len(text) > _SHORT_TEXT:
        text = _LONG_RUN.sub(partial(_in_canonical_order, form), text)
    return unicodedata.normalize(form, text)


def _in_canonical_order(form: Form, run: re.Match[str]) -> str:
    decompose = partial(unicodedata.normalize, "NFKD" if form == "NFKC" else "NFD")
    groups = groupby("".join(map(decompose, run[0])), lambda x: unicodedata.combining(x) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)
