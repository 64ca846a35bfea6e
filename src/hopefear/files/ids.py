"""Telling ids from words that only look like them, such as `12`, `1st` or `B2`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from string import digits

SAMPLE = 200
_NEARLY_ALL = 0.9
# So many lines of prose would not all open with different numbers, or with different words.
_MANY_NUMBERS, _MANY_WORDS = 20, 50
_NUMBER = re.compile(r"\d+")
_AUDIO = r"\.(?:wav|flac|mp3|sph|ogg|opus)\b"
ID_MARK = rf"(?:[\d_]|{_AUDIO})"
_CODE = re.compile(rf"(?=.*{ID_MARK})[\w-]([\w.:/#+@=|~-]*[\w-])?")
_COMPOUND = re.compile(r".*[-_].*")
_ORDINAL_OR_YEAR = re.compile(r"\d+(st|nd|rd|th)|(1[5-9]|20)\d\d", re.IGNORECASE)
# An amount with its unit, a range, a time, a date or a version.
_QUANTITY = re.compile(
    r"-?(\d+([.,:/]\d+)*([-–]\d{1,4}([.,:]\d+)?)?|\d{4}-\d\d-\d\d|\d\d?-\d\d?-\d{4})(-?[^\W\d_])*"
)
_BRAND = re.compile(r"[A-Z]+-?\d{1,4}[A-Z]?")
_PADDED = re.compile(r"0\d\d+|\d{9,}")
_SERIAL = re.compile(
    _AUDIO
    + r"""| ^[us]\d+$  # u1
    | ^(?i:utt|utterance|spk|speaker|sent|sentence|seg|segment|id|rec|doc|sample|clip)([-_]|\d)
    | (?<![\d.,:])0\d | \d{5} | \d_ | _\d  # padded, long or joined numbers
    | ^(?=.{8}) (\D*\d+[^\d.]+\d | \w+-\w+-\w)  # several parts""",
    re.VERBOSE,
)


class Evidence(IntEnum):
    """What one file shows of whether its lines have ids."""

    NONE = 0
    WEAK = 1  # as likely words as ids
    IN_ORDER = 2  # ids, if the other file has the same in the same order
    STRONG = 3  # ids, if the other file has them too
    CERTAIN = 4


def are_numbers(ids: Iterable[str]) -> bool:
    return all(key.isascii() and key.isdigit() and len(key) < 19 for key in ids)


def nearly_all(count: int, total: int) -> bool:
    return count > _NEARLY_ALL * total


def are_shared(ours: Collection[str], theirs: Collection[str]) -> bool:
    """Whether nearly all of the fewer keys are among the others."""
    return nearly_all(len(set(ours).intersection(theirs)), min(len(ours), len(theirs)))


def share_in_form_of(keys: Sequence[str], words: Sequence[str]) -> float:
    """The share of words that differ from some key only in their numbers."""
    forms = {_NUMBER.sub("0", key) for key in keys[:SAMPLE] if _NUMBER.search(key)}
    if not forms or not words:
        return 0.0
    return sum(_NUMBER.sub("0", word) in forms for word in words) / len(words)


def evidence_of(keys: Sequence[str]) -> Evidence:
    """Judge by the form of most keys, so that one odd line changes nothing."""
    distinct = set(keys)
    if 2 * len(distinct) <= len(keys):
        return Evidence.NONE
    codes = [key for key in keys[:SAMPLE] if _CODE.fullmatch(key)]
    serials = [key for key in codes if _SERIAL.search(key) and not _QUANTITY.fullmatch(key)]
    if 2 * (len(serials) + sum(map(bool, map(_PADDED.fullmatch, codes)))) > len(keys[:SAMPLE]):
        return Evidence.CERTAIN
    if len(keys) < 2 or not nearly_all(len(distinct), len(keys)) or _most(_ORDINAL_OR_YEAR, keys):
        return Evidence.NONE
    if not _most(_CODE, keys):
        if len(keys) < _MANY_WORDS:
            return Evidence.NONE
        return Evidence.STRONG if _most(_COMPOUND, keys) else Evidence.WEAK
    if len(keys) >= _MANY_NUMBERS or _counts_up(keys):
        may_be_words = _most(_QUANTITY, keys) or _most(_BRAND, keys)
        return Evidence.IN_ORDER if may_be_words else Evidence.STRONG
    return Evidence.IN_ORDER if all("_" in key for key in keys) else Evidence.WEAK


def evidence_in_first_words(keys: Sequence[str], lines: Sequence[str]) -> Evidence:
    """`keys` are all the first words, and `lines` the first few that are not blank."""
    if not (evidence := evidence_of(keys)):
        return evidence
    words = [word for line in lines for word in line.split()[1:]]
    # Ids have text after them, which differs from them in form, unlike that of `w12 w7 w31`.
    if not words or share_in_form_of(keys, words) >= 0.5:
        return Evidence.NONE
    if evidence < Evidence.CERTAIN and 2 * sum(len(x.split()) > 1 for x in lines) <= len(lines):
        return Evidence.NONE
    if all(line.startswith(f"{key}\t") for key, line in zip(keys, lines)):
        return max(evidence, Evidence.STRONG)
    return evidence


def evidence_in_parentheses(keys: Sequence[str], texts: Sequence[str]) -> Evidence:
    """Of lines that end as `text (key)`, or as `Alien (1979)` and `Paris (France)` do."""
    evidence = evidence_of(keys)
    if evidence == Evidence.CERTAIN or len(keys) < 2 or not nearly_all(len(set(keys)), len(keys)):
        return evidence
    text = " ".join(texts[:SAMPLE])
    is_transcript = (text == text.lower() or text.isupper()) and not re.search("[.,?!]", text)
    if _most(_QUANTITY, keys):
        is_likely = is_transcript and _counts_up(keys)
    else:
        is_likely = is_transcript or (_most(_COMPOUND, keys) and not _most(_BRAND, keys))
    return Evidence.STRONG if is_likely else max(evidence, Evidence.WEAK)


def is_title(line: str, lines: Sequence[str]) -> bool:
    """Whether it is words without an id, while most `lines` have an id and a tab."""
    keys = [each.split()[0] for each in lines if "\t" in each.strip()]
    words = line.split()
    if len(words) < 2 or "\t" in line.strip() or 2 * len(keys) < len(lines):
        return False
    return _most(_CODE, keys) and not share_in_form_of(keys, words[:1])


def has_further_columns(line: str) -> bool:
    """Whether cells of text follow the id. Tabs between all of the words are only spaces."""
    cells = [cell for cell in map(str.strip, line.split("\t")) if cell]
    return len(cells) > 2 and " " not in cells[0] and any(" " in cell for cell in cells)


def _counts_up(keys: Iterable[str]) -> bool:
    """Whether, in some order, the keys with each stem are numbered from 0 or 1 without a gap."""
    numbers = defaultdict(list)
    for key in keys:
        stem = key.rstrip(digits)
        if not 0 < len(key) - len(stem) < 19:
            return False
        numbers[stem].append(int(key[len(stem) :]))
    return any(len(each) > 1 for each in numbers.values()) and all(
        min(each) <= 1 and max(each) - min(each) == len(each) - 1 for each in numbers.values()
    )


def _most(pattern: re.Pattern[str], keys: Sequence[str]) -> bool:
    sample = keys[:SAMPLE]
    return 3 * sum(map(bool, map(pattern.fullmatch, sample))) > 2 * len(sample)
