"""Differences between output and references that count as errors, though nobody meant them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple
from unicodedata import is_normalized, normalize

import numpy as np

from hopefear.errors import quoted
from hopefear.metrics.metric import Metric
from hopefear.text.repairs import INVISIBLE, is_composed, may_compose, rare_characters
from hopefear.text.store import Texts
from hopefear.text.tokenizers import suited_tokenizer

_UNSEEN = re.compile(f"{INVISIBLE.pattern}|[\u200c\u200d\x01-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_OPENS_TAG = "[<{"
_TAG = re.compile(r"\[[^\W\d][\w -]{0,30}\]|<[/|]?[^\W\d][\w-]{0,30}[/|]?>|\{[^\W\d]{2,30}\}")
_SPEECH_TAG = re.compile(
    r"[\[<](unk|sil|\w*noise|laugh\w*|music|applause|inaudible|cough|breath)[\]>]", re.IGNORECASE
)
_STOP = re.compile(r"[.,?!](?!\w)|[。，？！]")
_OPENING = slice(200)
_DELETE = "delete them from both files"
_CONVERT = "convert both files to {}, as with Python's unicodedata.normalize"


class _Cause(NamedTuple):
    name: str
    is_sign: Callable[[str], object]  # of a character that the cause needs
    undone: Callable[[str], str]
    remedy: str
    alone: bool = False  # common in good text, so named only if a sentence has no other error
    in_capitals: bool = False  # without a capital I or S, such a difference is one of spelling


def differences(metric: Metric, hypotheses: Texts, known: Collection[str] = ()) -> dict[str, str]:
    """A warning for each cause but the `known`, from every line of one output."""
    repairs = metric.repairs._replace(capitals="")
    sets = [repairs(each).compacted() for each in (hypotheses, *metric.references)]
    found = {name: x for name, x in _of_whole_files(metric, *sets[:2]) if name not in known}
    characters = rare_characters(piece for each in sets for piece in each.pieces())
    for cause in _causes(metric, sets):
        if cause.name in known or cause.name in found:
            continue
        rows = _rows_with(sets, list(filter(cause.is_sign, characters)))
        pairs = ((row, (sets[0][row], each[row])) for row in rows for each in sets[1:])
        if first := next((x for x in pairs if _explains(cause, metric, *x[1])), None):
            found[cause.name] = (
                f"the output and the references differ in {cause.name}, which counts as errors, "
                f"as in sentence {first[0] + 1} ({_example(cause, *first[1])}); {cause.remedy}"
            )
    return found


def _of_whole_files(metric: Metric, ours: Texts, theirs: Texts) -> Iterator[tuple[str, str]]:
    tokenizer, label = metric.tokenizer, metric.label
    if not tokenizer.lowercase and len({_case_of(ours), _case_of(theirs)} - {None}) > 1:
        problem = "the output and the references differ in case, which counts as errors"
        yield "case", f"{problem}; see --lowercase"
    counts_marks = not (tokenizer.strip_punctuation or metric.definition.as_sacrebleu)
    if counts_marks and (_only_punctuated(ours, theirs) or _only_punctuated(theirs, ours)):
        problem = "only one of the output and the references has punctuation"
        yield "punctuation", f"{problem}, which counts as errors; see --strip-punctuation"
    by_words = label in ("WER", "mWER", "PER") and tokenizer.name == "none"
    if by_words and suited_tokenizer(theirs) != "13a":
        problem = "the references' script has no spaces between words"
        yield "script", f"{problem}, so CER suits it better than {label}; see --metric cer"
    if metric.has_markup and not metric.aligns_as_sclite:
        problem = f"{label} counts trn's optional words and alternations as text"
        yield "markup", f"{problem}; --metric wer, cer and ser read them as sclite does"


def _case_of(texts: Texts) -> str | None:
    """Outside tags, such as the `<unk>` of a text in capitals."""
    opening = _TAG.sub("", " ".join(texts.take(_OPENING)))
    if opening != opening.lower() and opening != opening.upper():
        return "mixed"
    text = texts.data[:].decode()
    if not text.islower() and not text.isupper():
        text = _TAG.sub("", text)
    if text.islower() or text.isupper():
        return "lower" if text.islower() else "upper"
    return "mixed" if text.lower() != text.upper() else None


def _only_punctuated(one: Texts, other: Texts) -> bool:
    lines = list(one.take(_OPENING))
    is_punctuated = 2 * sum(map(bool, map(_STOP.search, lines))) > len(lines)
    return is_punctuated and not any(map(_STOP.search, other))


def _causes(metric: Metric, sets: list[Texts]) -> Iterator[_Cause]:
    if not all(map(is_composed, sets)):
        yield _Cause("Unicode form", may_compose, partial(normalize, "NFC"), _CONVERT.format("NFC"))
    name = "Unicode's ligatures or wide letters"
    yield _Cause(name, _is_variant, _with_plain_letters, _CONVERT.format("NFKC"), alone=True)
    yield _Cause("invisible characters", _UNSEEN.match, partial(_UNSEEN.sub, ""), _DELETE)
    tags = _Cause("tags", _OPENS_TAG.count, partial(_TAG.sub, " "), _DELETE)
    if metric.definition.as_sacrebleu:
        # In translations most tags are part of the text.
        yield tags._replace(alone=True)
        tags = tags._replace(undone=partial(_SPEECH_TAG.sub, " "))
    yield tags
    if metric.tokenizer.lowercase:
        name = "capitals that --lowercase cannot match, such as Turkish I and İ"
        remedy = "lower-case both files first, by their language's rules"
        yield _Cause(name, "İıß".count, _without_case, remedy, in_capitals=True)


def _is_variant(character: str) -> bool:
    return character.isalnum() and not is_normalized("NFKC", character)


def _with_plain_letters(text: str) -> str:
    return text.translate({ord(x): normalize("NFKC", x) for x in set(text) if _is_variant(x)})


def _without_case(text: str) -> str:
    return text.upper().casefold().replace("\u0307", "")


def _rows_with(sets: list[Texts], characters: list[str]) -> list[int]:
    """Of texts that lie end to end."""
    if not characters:
        return []
    pattern = re.compile(b"|".join(re.escape(each.encode()) for each in characters))
    rows = (
        np.searchsorted(
            each.ends, [found.start() for found in pattern.finditer(each.data)], "right"
        )
        for each in sets
    )
    return sorted({row for each in rows for row in each.tolist()})


def _explains(cause: _Cause, metric: Metric, one: str, other: str) -> bool:
    """Whether the two texts come closer once the cause is undone."""
    if cause.in_capitals and not re.search("[Iİ]|SS", f"{one} {other}"):
        return False
    if metric.tokenizer.lowercase:
        one, other = map(str.lower, metric.repairs(Texts.of([one, other])))
    undone = cause.undone(one), cause.undone(other)
    return undone != (one, other) and _distance(*undone, cause) < _distance(one, other, cause)


def _distance(one: str, other: str, cause: _Cause) -> int:
    if cause.alone:
        return one.split() != other.split()
    from rapidfuzz.distance import Indel

    return Indel.distance("".join(one.split()), "".join(other.split()))


def _example(cause: _Cause, one: str, other: str) -> str:
    """A word in which the cause shows, on one side only if there is such."""
    ours, theirs = Counter(one.split()), Counter(other.split())
    words = [*(ours - theirs), *(theirs - ours), one, other]
    return quoted(next((word for word in words if any(map(cause.is_sign, word))), one))
