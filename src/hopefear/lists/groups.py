"""Sentences that are not independent of each other, and so must share a fold."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hopefear.files.grouping import id_prefixes, numbered_groups
from hopefear.lists.columns import ABSENT
from hopefear.lists.lists import NbestLists
from hopefear.lists.pool import Pool
from hopefear.lists.rankings.pool import RankingPool
from hopefear.runtime.arrays import Hashes, Ints, owners_of
from hopefear.runtime.hashing import EMPTY_HASH, number_distinct

_SUFFIX = r"([\s_-]?(id|name|text|number|no))?"
_SPEAKER_FIELD = re.compile(
    r"(.*\.)?(speaker|spkr?|talker|reader|client|author|user|document|doc|article|chapter|book"
    rf"|session|conversation|dialog(ue)?|recording|talk|episode|group){_SUFFIX}",
    re.IGNORECASE,
)
_QUESTION_FIELD = re.compile(
    r"(.*\.)?(source|src|question|prompt|query|problem|instruction|input|messages|q)"
    rf"([\s_-]?sentence)?{_SUFFIX}",
    re.IGNORECASE,
)
# A value that joins more lists than this, and more than this share, is a category, not a question.
_MOST_REPEATS, _LARGEST_SHARE = 10, 0.2
# A candidate in more different lists than this, such as "yes", says nothing about their question.
_MOST_LISTS = 8
_FEWEST_PREFIXES = 10


class Groups(NamedTuple):
    numbers: Ints  # per sentence, from 0 without gaps
    by: tuple[str, ...] = ()  # what the sentences of a group share

    @property
    def size(self) -> int:
        return int(self.numbers.max()) + 1

    @property
    def largest(self) -> int:
        return int(np.bincount(self.numbers).max())

    @classmethod
    def apart(cls, sentences: int) -> "Groups":
        return cls(np.arange(sentences))

    @classmethod
    def of_values(cls, values: Iterable[Any], name: str) -> "Groups":
        return cls(numbered_groups(None if x is ABSENT else x for x in values), (name,))

    def joined(self, other: "Groups") -> "Groups":
        firsts = [np.unique(x.numbers, return_index=True)[1][x.numbers] for x in (self, other)]
        count = len(self.numbers)
        numbers = _components(np.tile(np.arange(count), 2), np.concatenate(firsts), count)
        merged = Groups(numbers, tuple(dict.fromkeys(self.by + other.by)))
        return merged if merged.size < self.size else self


def find_groups(pool: Pool, lists: NbestLists | None, given: Groups | None) -> Groups:
    """Join the lists of one speaker or document, unless those are `given`, and repeated ones."""
    speakers = [given] if given else list(_speakers(lists)) if lists else []
    groups = Groups.apart(pool.sentences)
    if speakers:
        groups = groups.joined(speakers[0])
    origins = lists.origins if lists else np.empty(0, np.int64)
    if isinstance(pool, RankingPool):
        # Unrelated queries retrieve many of the same documents, but few of the same relevant ones.
        rows = pool.telling_rows()
        pool, origins = (
            pool.with_rows(rows, rows.searchsorted(pool.starts)),
            origins[rows[: len(origins)]],
        )
    sentences, keys = owners_of(pool.starts), np.full(len(pool.features), EMPTY_HASH)
    pool.features.mix_into(keys)
    # A document that heads every run has the same normalised scores, whatever its query.
    has_own_values = not (isinstance(pool, RankingPool) and pool.is_normalised)
    if has_own_values and _are_repeats(copies := _sharing_candidates(keys, sentences)):
        groups = groups.joined(copies)
    if lists is None:
        return groups
    same_texts = _sharing_candidates(lists.pooled.texts.take(origins).hashes(), sentences)
    same_texts = same_texts._replace(by=("relevant documents",)) if pool.ranks else same_texts
    questions = [*_by_fields(lists, _QUESTION_FIELD), same_texts]
    for more in [*speakers[1:], *filter(_are_repeats, questions)]:
        # Where every speaker reads the same sentences, joining both would leave a single group.
        merged = groups.joined(more)
        if _are_repeats(merged) or merged.largest <= 2 * groups.largest:
            groups = merged
    return groups


def may_group(field: str) -> bool:
    return bool(_SPEAKER_FIELD.fullmatch(field) or _QUESTION_FIELD.fullmatch(field))


def _are_repeats(groups: Groups) -> bool:
    return groups.largest <= max(_MOST_REPEATS, _LARGEST_SHARE * len(groups.numbers))


def _speakers(lists: NbestLists) -> Iterator[Groups]:
    speakers = _by_fields(lists, _SPEAKER_FIELD)
    yield from (each for each in speakers if 1 < each.size < len(lists.ids))
    if lists.pooled.speech:
        # By Kaldi's convention an utterance's id opens with its speaker's.
        prefixes = Groups.of_values(id_prefixes(lists.ids), "id prefix")
        if prefixes.size >= _FEWEST_PREFIXES:
            yield prefixes


def _by_fields(lists: NbestLists, pattern: re.Pattern[str]) -> Iterator[Groups]:
    """A field describes the sentence if each list's first and last candidates agree on it."""
    ends = lists.starts[:-1], lists.starts[1:] - 1
    for name in filter(pattern.fullmatch, [*lists.pooled.fields, *lists.features.dense_names]):
        if name in lists.pooled.fields:
            firsts, lasts = (lists.field(name, rows) for rows in ends)
        else:
            firsts, lasts = (lists.features.column(name, lists.source)[x].tolist() for x in ends)
        if all(last is ABSENT or str(first) == str(last) for first, last in zip(firsts, lasts)):
            yield Groups.of_values(firsts, name)


def _sharing_candidates(keys: Hashes, sentences: Ints) -> Groups:
    """Join lists that have most of their candidates in common. `keys` stand for those."""
    count = int(sentences[-1]) + 1
    distinct = number_distinct(keys + sentences.astype(np.uint64))[1]
    keys, sentences = keys[distinct], sentences[distinct]
    sizes = np.bincount(sentences)
    originals = number_distinct(np.add.reduceat(keys, sizes.cumsum() - sizes))[1]
    candidates, firsts = number_distinct(keys)
    lists_with = np.bincount(candidates, np.isin(sentences, originals))
    earliest = sentences[firsts][candidates]
    telling = (earliest != sentences) & (lists_with[candidates] <= _MOST_LISTS)
    pairs, shared = np.unique_counts((sentences * count + earliest)[telling])
    later, earlier = np.divmod(pairs, count)
    alike = 2 * shared > sizes[later]
    return Groups(_components(later[alike], earlier[alike], count), ("candidates",))


def _components(ones: Ints, others: Ints, count: int) -> Ints:
    """Number the connected components of a graph with these edges."""
    roots = np.arange(count)
    while (roots[ones] != roots[others]).any():
        ends = roots[ones], roots[others]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    return np.unique_inverse(roots).inverse_indices
