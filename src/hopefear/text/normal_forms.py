"""Unicode normalisation in linear time."""

import re
import unicodedata
from functools import partial
from itertools import groupby
from typing import Literal

Form = Literal["NFC", "NFD", "NFKC"]

_SHORT_TEXT = 500
# Every combining mark is in this class, and so are the two letters that decompose into one.
_LONG_RUN = re.compile(r"(?:[^\x00-\u02ff\w]|[\uff9e\uff9f]){32,}")


def normalised(form: Form, text: str) -> str:
    """As `unicodedata.normalize`, whose insertion sort is quadratic in a run of marks."""
    if len(text) > _SHORT_TEXT:
        text = _LONG_RUN.sub(partial(_in_canonical_order, form), text)
    return unicodedata.normalize(form, text)


def _in_canonical_order(form: Form, run: re.Match[str]) -> str:
    decompose = partial(unicodedata.normalize, "NFKD" if form == "NFKC" else "NFD")
    groups = groupby("".join(map(decompose, run[0])), lambda x: unicodedata.combining(x) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)
