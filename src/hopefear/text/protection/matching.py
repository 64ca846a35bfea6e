"""Masking a sentence with its translation, and learning what translators do with spans."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from hopefear.text.protection.layout import WHITE_SPACE
from hopefear.text.protection.masking import (
    Masked,
    Masker,
    Protection,
    translatable_as,
    with_masks,
)
from hopefear.text.protection.masks import (
    ANY_MASK,
    ARGUMENT,
    BREAK,
    COUNT,
    ELEMENT,
    LAST_NUMBER,
    NUMBER,
    OPTION,
    PAIRS,
    QUANTITY,
    QUOTE,
    TAG,
    Span,
    blanked,
)
from hopefear.text.protection.pairs import partners, with_pairs
from hopefear.text.protection.spans import find_spans

SYNTAX = (ARGUMENT, COUNT, TAG, ELEMENT)  # what a translation must never add
# A span is ordinary text if the corpus has it so often, and keeps less than this share.
_FEWEST_SEEN, _LEAST_KEPT = 4, 2 / 3
# So is a pair of marks that is so frequent, if under this share can be matched with the target's.
# Translators from Japanese drop some brackets and add many others.
_MANY_PAIRS, _LEAST_MATCHED = 500, 0.5
_NEARLY_ALL = 0.85  # a corpus that keeps this share of its numbers has all of them protected
_MANY_CAPITALS = 0.2  # of the words within a sentence; German has a third
# Translators most often add or drop quotation marks, and next brackets.
_FAMILIES = (PAIRS, [kind for kind in PAIRS if kind != QUOTE], [ELEMENT])
_SIGN_OF_SYNTAX = re.compile(r"[%{<$@\[\U00100000-\U001000ff]|--|:[a-z_]")
_DIGITS = re.compile("[0-9]+")


def mask_pair(masker: Masker, source: str, target: str) -> tuple[Masked, str]:
    """Mask the spans that both raw sides have. So each mask's nth occurrences correspond."""
    masked = masker.analyse(ANY_MASK.sub(" ", source), for_training=True)
    text, matched = masked_translation(masker, masked, target)
    spans = [masked.spans[at] for at in sorted(matched)]
    return masked._replace(text=with_masks(masked.line, spans), spans=spans), text


def masked_translation(masker: Masker, source: Masked, target: str) -> tuple[str, list[int]]:
    """Return it with the source's masks, and the places of those among the source's spans."""
    if not masker.is_raw:
        return target, []
    if not source.spans and not source.accelerator and not may_have_syntax(target):
        return target.strip(WHITE_SPACE), []
    line, spans = _analysed_target(masker, source, target)
    matches = _matches(source.spans, spans)
    # No rule may learn to write a placeholder or a tag of its own.
    unwanted = [x for at, x in enumerate(spans) if at not in matches and is_syntax(x)]
    kept = [_in_class_of(source.spans[at], spans[x]) for x, at in matches.items()]
    line = blanked(line, unwanted, " ")
    return with_masks(line, sorted(kept), masker.spaced_target), list(matches.values())


def masked_alone(masker: Masker, texts: Iterable[str]) -> Iterator[str]:
    """Raw lines of the target language that have no source."""
    masker = replace(masker, language="")
    for text in texts:
        masked = masker.analyse(text, for_training=True)
        yield with_masks(masked.line, masked.spans, masker.spaced_target)


def learn_protection(masker: Masker, pairs: Iterable[tuple[str, str]]) -> Protection:
    seen: Counter[str] = Counter()
    kept: Counter[str] = Counter()
    marks: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    opened: dict[str, list[bool]] = defaultdict(list)  # whether each pair was matched
    words = capitals = 0
    for source, target in pairs:
        inner = [word[0] for word in source.split()[1:] if word[0].isalpha()]
        words, capitals = words + len(inner), capitals + sum(map(str.isupper, inner))
        masked = masker.analyse(source, for_training=True)
        if not masked.spans:
            continue
        ours, theirs = list(masked.spans), _analysed_target(masker, masked, target)[1]
        for span in ours:
            if name := translatable_as(span):
                names = [name, NUMBER] if span.kind == NUMBER else [name]
                seen.update(names)
                kept.update(names * _is_kept(span, target))
        matches = {at: theirs[other] for other, at in _matches(ours, theirs).items()}
        for first, last in partners(ours):
            if ours[first].text == "'":  # it may be a letter
                seen["'"] += 1
                kept["'"] += any(span.kind == QUOTE for span in theirs)
            if ours[first].kind == ELEMENT:
                continue
            opened[ours[first].text.strip()].append(first in matches)
            if first in matches:
                for name in (ours[first].text + ours[last].text, ours[first].kind):
                    marks[name][matches[first].text, matches[last].text] += 1
    keeps_numbers = kept[NUMBER] >= _NEARLY_ALL * seen.pop(NUMBER, 0)
    translated = [x for x, n in seen.items() if n >= _FEWEST_SEEN and kept[x] < _LEAST_KEPT * n]
    if keeps_numbers:
        translated = [name for name in translated if name[0] == "&" or not _DIGITS.search(name)]
    translated += [
        opener
        for opener, matched in opened.items()
        if len(matched) >= _MANY_PAIRS and sum(matched) < _LEAST_MATCHED * len(matched)
    ]
    commonest = {name: counts.most_common(1)[0] for name, counts in sorted(marks.items())}
    usual = {name: form for name, (form, count) in commonest.items() if count >= _FEWEST_SEEN}
    capitalises_nouns = capitals > _MANY_CAPITALS * words
    return Protection(masker.protection.patterns, sorted({*translated}), usual, capitalises_nouns)


def _is_kept(span: Span, target: str) -> bool:
    if span.kind == NUMBER and not span.text[-1].isalpha():
        return "".join(_DIGITS.findall(span.text)) in "".join(_DIGITS.findall(target))
    return span.text in target


def _analysed_target(masker: Masker, source: Masked, target: str) -> tuple[str, list[Span]]:
    line = target.strip(WHITE_SPACE)
    line = source.accelerator.removed_from(line) if source.accelerator else line
    spans = find_spans(line, masker.patterns)
    if not source.spans:
        return line, spans
    spans = with_pairs(line, spans)
    if any(span.kind == BREAK for span in source.spans):
        spans = masker.with_breaks(line, spans, "")[0]
    return line, spans


def may_have_syntax(text: str) -> bool:
    """Most text has none, and this says so far sooner than finding its spans would."""
    return bool(_SIGN_OF_SYNTAX.search(text))


def is_syntax(span: Span) -> bool:
    is_long_option = span.kind == OPTION and span.text.startswith("--")
    return span.kind in SYNTAX or is_long_option or bool(ANY_MASK.search(span.text))


def _in_class_of(model: Span, span: Span) -> Span:
    return span._replace(kind=model.kind, number=model.number)


def _matches(ours: Sequence[Span], theirs: Sequence[Span]) -> dict[int, int]:
    """For spans of the target, in order, the place of each among the source's."""
    if not ours or not theirs:
        return {}
    matches = _in_turn(ours, theirs, [BREAK])
    matches |= next(filter(None, (_in_turn(ours, theirs, kinds) for kinds in _FAMILIES)), {})
    waiting: dict[tuple[bool, str], deque[int]] = defaultdict(deque)
    for at, span in enumerate(ours):
        if (span.is_word or span.kind == TAG) and span.number != LAST_NUMBER:
            waiting[_key(span)].append(at)
    for other, span in enumerate(theirs):
        if (span.is_word or span.kind == TAG) and (places := waiting.get(_key(span))):
            matches[other] = places.popleft()
    # Masks that search keeps in order, and occurrences of one mask, must be in order here too.
    groups: dict[str, list[int]] = defaultdict(list)
    for _, at in sorted(matches.items()):
        groups["" if ours[at].is_ordered else ours[at].mask].append(at)
    crossed = (group for group in groups.values() if any(a > b for a, b in pairwise(group)))
    dropped = {at for group in crossed for at in group if not ours[at].side}
    return {other: at for other, at in sorted(matches.items()) if at not in dropped}


def _in_turn(ours: Sequence[Span], theirs: Sequence[Span], kinds: Sequence[str]) -> dict[int, int]:
    """Match the spans of some kinds one by one, if both sides have the same series of them."""
    if not (one := [at for at, span in enumerate(ours) if span.kind in kinds]):
        return {}
    other = [at for at, span in enumerate(theirs) if span.kind in kinds]
    is_same = [ours[at].mask for at in one] == [theirs[at].mask for at in other]
    return dict(zip(other, one)) if is_same else {}


def _key(span: Span) -> tuple[bool, str]:
    """Translators may write a number in their own way, and translate `<file>`."""
    if span.kind in (NUMBER, QUANTITY) and span.text != "%%":
        return span.kind == NUMBER, "".join(_DIGITS.findall(span.text))
    return False, TAG if span.kind == TAG else f" {span.text}"
