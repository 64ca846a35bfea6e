"""Finding the sentence pairs that must not be trained on as they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hopefear.errors import InputError, counted, listed, note, warn
from hopefear.files.parallel_corpus import ParallelText
from hopefear.runtime.arrays import Flags, Hashes, Ints
from hopefear.runtime.hashing import EMPTY_HASH, combine
from hopefear.runtime.kernel import kernel
from hopefear.text.store import Texts
from hopefear.text.words import JOINS, Tokens, character_roles, split_words

_RANGE = b"<range>"


def merge_ranges(pairs: ParallelText) -> ParallelText:
    """In Bibles, a line `<range>` says that its verse is part of the line above.

    The other side's verse moves up too, and both lines are left blank.
    """
    if _RANGE not in pairs.source.data and _RANGE not in pairs.target.data:
        return pairs
    sides = pairs.source.encoded(), pairs.target.encoded()
    first_verse = merged = 0
    for row, verses in enumerate(zip(*sides)):
        if all(verse.strip() != _RANGE for verse in verses):
            first_verse = row
            continue
        merged += 1
        for side, verse in zip(sides, verses):
            if verse.strip() != _RANGE:
                side[first_verse] = side[first_verse].rstrip() + b" " + verse
            side[row] = b""
    if merged:
        note(f"{pairs.name}: merged {counted(merged, '<range> line')} into the verses above")
    return replace(pairs, source=Texts.of_bytes(sides[0]), target=Texts.of_bytes(sides[1]))


def usable_pairs(
    source_lengths: Ints, target_lengths: Ints, limit: int, pairs: ParallelText
) -> Flags:
    """Mark the pairs with 1 to `limit` tokens on each side, and tell the user of the rest."""
    name = pairs.name
    empty: Flags = np.minimum(source_lengths, target_lengths) == 0
    long: Flags = ~empty & (np.maximum(source_lengths, target_lengths) > limit)
    if (empty | long).all():
        raise InputError(
            f"{name}: no usable sentence pairs: of {counted(len(empty), 'line')}, "
            f"{empty.sum():,} with an empty side and {long.sum():,} over {limit} tokens"
        )
    if empty.any():
        note(f"{name}: skipped {_pairs_at(pairs.lines[empty], 'with an empty side')}")
    if long.any():
        warn(f"{name}: skipped {_pairs_at(pairs.lines[long], f'over the limit of {limit} tokens')}")
    return ~(empty | long)


def _pairs_at(lines: Ints, fault: str) -> str:
    where = f"line{'s' if len(lines) > 1 else ''} {listed(lines)}"
    return f"{counted(len(lines), 'pair')} {fault} ({where})"


def same_pairs(
    training: ParallelText, usable: Flags, source: Texts, references: Sequence[Texts]
) -> tuple[Flags, Flags]:
    """Mark the usable pairs that are, spacing aside, a held-out source and a reference of it.

    Also mark those held-out sentences.
    """
    known = _fingerprints(training.source, training.target)
    held_out = np.stack([_fingerprints(source, reference) for reference in references])
    same: Flags = np.isin(known, held_out) & usable
    return same, np.logical_or.reduce(np.isin(held_out, known[same]))


def repeat_counts(pairs: ParallelText) -> Ints:
    """How often each distinct pair occurs."""
    return np.unique(_fingerprints(pairs.source, pairs.target), return_counts=True)[1]


def _fingerprints(*sides: Texts) -> Hashes:
    keys = np.full(len(sides[0]), EMPTY_HASH)
    roles = character_roles(JOINS)
    for side in sides:
        _append_words(split_words(side, roles)[0], keys)
    return keys


@kernel
def _append_words(tokens: Tokens, keys: Hashes) -> None:
    for row in range(len(keys)):
        words = tokens.keys[tokens.starts[row] : tokens.starts[row + 1]]
        key = combine(keys[row], np.uint64(len(words)))
        for word in words:
            key = combine(key, word)
        keys[row] = key
