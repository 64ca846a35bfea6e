"""Signs that references do not match the output, in their order or their conventions."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from unicodedata import is_normalized

import numpy as np

from hopefear.errors import quoted, warn
from hopefear.metrics.metric import METRICS, Metric
from hopefear.runtime.arrays import Floats
from hopefear.runtime.parallel import Workers
from hopefear.text.characters import characters_in, normalised, rows_with
from hopefear.text.repairs import INVISIBLE, are_composed, may_compose
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer, suited_tokenizer

_SAMPLE = 200
_FEWEST_SENTENCES = 4
# Output in the right order scores several times as high as output against unrelated references.
_ABOVE_CHANCE = 1.2
_UNPRINTED = re.compile(f"{INVISIBLE.pattern}|[\u200c\u200d\x01-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_OPENS_TAG = set("[<{")
_TAG = re.compile(r"\[[^\W\d][\w -]{0,30}\]|<[/|]?[^\W\d][\w-]{0,30}[/|]?>|\{[^\W\d]{2,30}\}")
_SPEECH_TAG = re.compile(
    r"[\[<](unk|sil|\w*noise|laugh\w*|music|applause|inaudible|cough|breath)[\]>]", re.IGNORECASE
)
_STOP = re.compile(r"[.,?!](?!\w)|[。，？！]")
_FIRST_LINES = slice(200)
_DELETE = "delete them from both files"
_CONVERT = "convert both files to {}, as with Python's unicodedata.normalize"


def warn_if_misaligned(metric: Metric, hypotheses: Texts) -> None:
    """Compare chrF in place with chrF against the references of other sentences."""
    count = len(hypotheses)
    if count < _FEWEST_SENTENCES:
        return
    rows = np.arange(0, count, 1 + count // _SAMPLE)
    chrf = replace(metric, definition=METRICS["chrf"], tokenizer=Tokenizer("char", lowercase=True))

    def sentence_scores(shift: int) -> Floats:
        shifted_rows = (rows + shift) % count
        shifted = replace(chrf, references=[each.take(shifted_rows) for each in chrf.references])
        statistics = shifted.statistics(hypotheses.take(rows), np.arange(len(rows) + 1), Workers(1))
        return chrf.scorer.gains(statistics)

    in_place, later, earlier, far = map(sentence_scores, (0, 1, -1, count // 2))
    # A lost or added line spoils only what follows it, so the last quarter is judged as well.
    for part in [slice(None)] + [slice(-len(rows) // 4, None)] * (len(rows) >= 40):
        usual = in_place[part].mean()
        for direction, scores in (("next", later), ("previous", earlier)):
            if scores[part].mean() > _ABOVE_CHANCE * usual:
                warn(
                    "the references may not line up with the candidates: many sentences fit the "
                    f"{direction} reference better than their own; look for a lost or added line"
                )
                return
    # Where many references are the same, or short labels, unrelated ones fit well too.
    varied = 2 * len(set(metric.references[0].take(rows))) > len(rows)
    if varied and in_place.mean() <= min(_ABOVE_CHANCE * far.mean(), 50):
        warn(
            "the references may not line up with the candidates: other sentences' references "
            "fit about as well; check the files and their order"
        )


def warn_if_conventions_differ(metric: Metric, hypotheses: Texts) -> None:
    for message in differences(metric, hypotheses).values():
        warn(message)


class _Cause(NamedTuple):
    name: str
    signs: set[str]  # the texts' characters that could point to it
    undone: Callable[[str], str]
    remedy: str
    alone: bool = False  # common in good text, so named only if a sentence has no other error
    in_capitals: bool = False  # without a capital I or S, such a difference is one of spelling


def differences(metric: Metric, hypotheses: Texts, known: Collection[str] = ()) -> dict[str, str]:
    """A warning for each cause but the `known`, from every line of one output."""
    repairs = metric.repairs._replace(capitals="")
    sets = [repairs(each) for each in (hypotheses, *metric.references)]
    alphabets = [characters_in([each]) for each in sets]
    whole = _of_whole_files(metric, sets[:2], alphabets[:2])
    found = {name: message for name, message in whole if name not in known}
    for cause in _causes(metric, sets, set().union(*alphabets)):
        if not cause.signs or cause.name in known or cause.name in found:
            continue
        marked = [rows_with(x, cause.signs & alphabet) for x, alphabet in zip(sets, alphabets)]
        rows = np.flatnonzero(np.any(marked, axis=0)).tolist()
        pairs = ((row, (sets[0][row], each[row])) for row in rows for each in sets[1:])
        if first := next((x for x in pairs if _explains(cause, metric, *x[1])), None):
            found[cause.name] = (
                f"the output and the references differ in {cause.name}, which counts as errors, "
                f"as in sentence {first[0] + 1} ({_example(cause, *first[1])}); {cause.remedy}"
            )
    return found


def _of_whole_files(
    metric: Metric, sets: list[Texts], alphabets: list[set[str]]
) -> Iterator[tuple[str, str]]:
    tokenizer, label, (ours, theirs) = metric.tokenizer, metric.label, sets
    if not tokenizer.lowercase and len(set(map(_case_of, sets, alphabets)) - {None}) > 1:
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


def _case_of(texts: Texts, alphabet: set[str]) -> str | None:
    """The cases that the letters have outside tags, since a text in capitals may have `<unk>`."""
    lower, upper = set(filter(str.islower, alphabet)), set(filter(str.isupper, alphabet))
    cases = {"lower": lower, "upper": upper}
    found = [name for name, letters in cases.items() if letters]
    if len(found) > 1 and not alphabet.isdisjoint(_OPENS_TAG):
        found = [name for name, letters in cases.items() if _has_outside_tags(texts, letters)]
    return " and ".join(found) or None


def _has_outside_tags(texts: Texts, letters: set[str]) -> bool:
    # The first lines nearly always settle it, without a pass over the rest.
    parts = texts.take(_FIRST_LINES), texts
    lines = (x[row] for x in parts for row in np.flatnonzero(rows_with(x, letters)).tolist())
    return any(not letters.isdisjoint(_TAG.sub("", line)) for line in lines)


def _only_punctuated(one: Texts, other: Texts) -> bool:
    lines = list(one.take(_FIRST_LINES))
    is_punctuated = 2 * sum(map(bool, map(_STOP.search, lines))) > len(lines)
    return is_punctuated and not any(_STOP.search(other[row]) for row in range(len(other)))


def _causes(metric: Metric, sets: list[Texts], characters: set[str]) -> Iterator[_Cause]:
    if not are_composed(sets, marks := set(filter(may_compose, characters))):
        yield _Cause("Unicode form", marks, partial(normalised, "NFC"), _CONVERT.format("NFC"))
    variants = {x for x in characters if not is_normalized("NFKC", x) and x.isalnum()}
    name, plain = "ligatures or wide letters", partial(normalised, "NFKC")
    yield _Cause(name, variants, plain, _CONVERT.format("NFKC"), alone=True)
    unprinted = set(_UNPRINTED.findall("".join(characters)))
    yield _Cause("invisible characters", unprinted, partial(_UNPRINTED.sub, ""), _DELETE)
    tags = _Cause("tags", characters & _OPENS_TAG, partial(_TAG.sub, " "), _DELETE)
    if metric.definition.as_sacrebleu:
        # In translations most tags are part of the text.
        yield tags._replace(alone=True)
        tags = tags._replace(undone=partial(_SPEECH_TAG.sub, " "))
    yield tags
    if metric.tokenizer.lowercase:
        name = "capitals that --lowercase cannot match, such as Turkish I and İ"
        remedy = "lower-case both files first, by their language's rules"
        yield _Cause(name, characters & set("İıß"), _without_case, remedy, in_capitals=True)


def _without_case(text: str) -> str:
    return text.upper().casefold().replace("\u0307", "")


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
    return quoted(next((word for word in words if cause.signs & set(word)), one))
