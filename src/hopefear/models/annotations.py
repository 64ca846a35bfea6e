"""Rule scores from a user's word lists (Och and Ney 2002): a dictionary, and groups of words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hopefear.models.rules import Rules
from hopefear.runtime.arrays import Flags, Hashes, Ints, Singles, owners_of
from hopefear.runtime.hashing import EMPTY_HASH, add_number, combine, hash_rows, is_among
from hopefear.runtime.kernel import inlined, kernel
from hopefear.text.vocabulary import Sentences


class Annotations(NamedTuple):
    terms: Hashes  # of the dictionary's source sides, sorted
    entries: Hashes  # of its pairs, sorted
    has_dictionary: Flags  # (1,)
    source_groups: Flags  # (groups, words)
    target_groups: Flags

    @classmethod
    def of(
        cls, dictionary: tuple[Sentences, Sentences] | None, groups: Sequence[tuple[Flags, Flags]]
    ) -> "Annotations":
        no_keys, no_groups = np.empty((2, 0), np.uint64), np.empty((2, 0, 0), np.bool_)
        terms, entries = [hash_rows(*side) for side in dictionary or ()] or no_keys
        _pair(terms, entries)
        sides = [np.array(side, np.bool_) for side in zip(*groups)] or no_groups
        return cls(np.unique(terms), np.unique(entries), np.array([bool(dictionary)]), *sides)

    def added_to(self, rules: Rules) -> Rules:
        """Per rule: the entries that it holds, then for each group how far its counts differ."""
        sources, targets = rules.sources, rules.targets
        dictionary = int(self.has_dictionary[0])
        scores = np.zeros((dictionary + len(self.source_groups), len(rules)), np.float32)
        if dictionary and len(self.entries):
            _count_entries(self.terms, self.entries, sources, targets, scores[0])
        for column, *members in zip(scores[dictionary:], self.source_groups, self.target_groups):
            column[:] = np.abs(_members(sources, members[0]) - _members(targets, members[1]))
        return replace(rules, scores=np.hstack([rules.scores, scores.T]))


def _members(phrases: Sentences, is_member: Flags) -> Ints:
    found = (phrases.words >= 0) & is_member[phrases.words.clip(0)]
    return np.bincount(owners_of(phrases.starts)[found], minlength=len(phrases.starts) - 1)


@kernel
def _pair(terms: Hashes, translations: Hashes) -> None:
    for at in range(len(terms)):
        translations[at] = _entry(terms[at], translations[at])


@inlined
def _entry(term: np.uint64, translation: np.uint64) -> np.uint64:
    return combine(combine(EMPTY_HASH, term), translation)


@kernel
def _count_entries(
    terms: Hashes, entries: Hashes, sources: Sentences, targets: Sentences, counts: Singles
) -> None:
    for rule in range(len(counts)):
        source = sources.words[sources.starts[rule] : sources.starts[rule + 1]]
        target = targets.words[targets.starts[rule] : targets.starts[rule + 1]]
        for start in range(len(source)):
            term = EMPTY_HASH
            for word in source[start:]:
                term = add_number(term, word)
                for first in range(len(target) if is_among(terms, term) else 0):
                    translation = EMPTY_HASH
                    for other in target[first:]:
                        translation = add_number(translation, other)
                        counts[rule] += is_among(entries, _entry(term, translation))
