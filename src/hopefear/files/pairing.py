"""Lining whole outputs up with their references, by id or by line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, note, warn
from hopefear.files.ids import Evidence, are_numbers, are_shared
from hopefear.files.segments import (
    KEYS_TAKEN,
    SAY_WHICH,
    Segments,
    first_lines,
    joins_by_id,
    split_key,
)
from hopefear.text.store import Texts


class Paired(NamedTuple):
    outputs: list[Texts]
    references: list[Texts]
    ids: Sequence[str] | None  # of the sentences, if any file has them


def pair_segments(
    outputs: Sequence[Segments], references: Sequence[Segments], keyed: bool | None, lenient: bool
) -> Paired:
    """Line outputs up with references, by id if both have ids. `lenient`: a lost id is blank."""
    first, every = outputs[0], [*outputs, *references]
    if not len(first.texts):
        raise InputError(f"{first.source} is empty")
    if keyed is None:
        keyed = _all_keyed(outputs, references)
    if not keyed:
        shortest = min(len(each.texts) for each in [first, *references])
        if all(each.is_file for each in every):
            shortest = min(shortest, max(len(each.trimmed(1)) for each in every))
        count = len(first.trimmed(shortest))
        lines = [each.counted_as(count, first.source, "line") for each in every]
        known = next((each.ids for each in every if each.ids is not None), None)
        return Paired(lines[: len(outputs)], lines[len(outputs) :], known)
    ids = list(dict.fromkeys([*first.keyed.keys, *(references[0].keyed.keys if lenient else ())]))
    if not ids:
        raise InputError(f"{first.source} is blank")
    paired = [each.joined_to(ids, first.source) for each in references]
    lined_up = [each.joined_to(ids, references[0].source, lenient) for each in outputs]
    return Paired(lined_up, paired, ids)


def _all_keyed(outputs: Sequence[Segments], references: Sequence[Segments]) -> bool:
    pairs = [(each, references[0]) for each in outputs]
    pairs += [(outputs[0], each) for each in references[1:]]
    by_id = [_both_keyed(*pair) for pair in pairs]
    if all(by_id):
        if any(each.ids is None and not each.layout for each in [*outputs, *references]):
            note(KEYS_TAKEN)
        return True
    for (one, other), is_keyed in zip(pairs, by_id):
        if is_keyed and (one.ids is None or one.ids != other.ids):
            plain = " and ".join(each.source for each in pairs[by_id.index(False)])
            raise InputError(
                f"{one.source} and {other.source} pair by id, but {plain} do not; give every "
                "file ids, or none"
            )
    return False


def _both_keyed(one: Segments, other: Segments) -> bool:
    if one.ids is not None and other.ids is not None:
        return True
    if one.ids is not None or other.ids is not None:
        known, plain = (one, other) if other.ids is None else (other, one)
        if joins_by_id(plain, known.keys, None, known.texts):
            return True
        _check_in_order(known, plain)
        return False
    plain, marked = sorted((one, other), key=lambda each: each.evidence)
    evidence = marked.evidence
    if not evidence:
        _note_same_first_words(one, other)
        return False
    if not are_shared(one.keys, other.keys):
        if plain.evidence == Evidence.CERTAIN and len(marked.keys) > 1:
            return True  # so that the error names the ids that either lacks
        if evidence >= Evidence.IN_ORDER and len(marked.keys) > 1 + (evidence < Evidence.CERTAIN):
            raise InputError(
                f"{marked.described}, but those of {plain.source} do not have the same; give both "
                "ids (`rerank --output kaldi` does), or pass --no-keyed if they are text"
            )
        return False
    in_order = one.keys == other.keys
    if evidence >= Evidence.STRONG or (evidence == Evidence.IN_ORDER and in_order):
        return True
    if in_order and marked.layout and marked.layout.verb == "end":
        warn(f"{marked.described}, which are scored; if they are ids, pass --keyed")
        return False
    raise InputError(f"{marked.described}, and so do those of {plain.source}; {SAY_WHICH}")


def _check_in_order(known: Segments, plain: Segments) -> None:
    """Line numbers out of order could mean the order of the ids, or that of the records."""
    if known.keys and are_numbers(known.keys):
        numbers = np.array(known.keys, np.int64)
        if np.ptp(numbers) == len(numbers) - 1 and (np.diff(numbers) < 0).any():
            raise InputError(
                f"the ids of {known.source} are not in order, and there are none in "
                f"{plain.source}; sort them, or give both ids"
            )


def _note_same_first_words(one: Segments, other: Segments) -> None:
    ours, theirs = (
        sorted(key for key, text in map(split_key, first_lines(each.texts)) if text)
        for each in (one, other)
    )
    if ours == theirs and 1 < len(ours) == len(set(ours)):
        note(
            "lines open with the same distinct words, which are scored; "
            "if they are ids, pass --keyed"
        )
