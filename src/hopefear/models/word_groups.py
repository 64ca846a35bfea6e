"""The source words that are nearly always translated, each with the words that translate it.

These are Och and Ney's (2002) groups of words whose counts should agree, learnt from the corpus.
"""

from typing import NamedTuple

import numpy as np

from hopefear.models.alignment.links import Links
from hopefear.runtime.arrays import Int32Array, Ints, Singles, owners_of, starts_of
from hopefear.runtime.grouping import group_items
from hopefear.runtime.kernel import inlined, kernel
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, Sentences

# How often a word's pairs lack its translations, over how often any pair does. Between these, the
# cost of losing the word falls from 1 to 0.
_SELDOM, _OFTEN = 0.1, 0.2
# A translation is linked to its word in this share of the pairs that have both.
_LINKED = 0.2
# A word's copy translates it only if this share of its occurrences are copied.
_COPIED = 0.1
_NONE = -1


class WordGroups(NamedTuple):
    """Each has a row per source word, or none at all."""

    translations: Sentences  # no words, if it may vanish
    costs: Singles  # of losing it


NO_GROUPS = WordGroups(
    Sentences(np.empty(0, np.int32), np.zeros(1, np.int64)), np.empty(0, np.float32)
)


class _Occurrences(NamedTuple):
    """Source word w is in pairs[starts[w]:starts[w + 1]], once for each occurrence, in order."""

    pairs: Ints
    starts: Ints


class _Meetings(NamedTuple):
    """For one source word: each candidate's occurrences in that word's pairs, as linked lists."""

    places: Ints  # per target word: its place among the candidates, or _NONE
    firsts: Ints  # per candidate
    nexts: Ints
    pairs: Ints
    needed: Ints  # per pair: the occurrences of the source word that nothing translates yet


def learn_word_groups(source: Corpus, target: Corpus, links: Links) -> WordGroups:
    starts, order = group_items(source.sentences.words, len(source.vocabulary))
    counts = np.diff(starts)
    occurrences = _Occurrences(owners_of(source.sentences.starts)[order], starts_of(counts))
    candidates, linked = _linked_words(source, target, links)
    owners, together = owners_of(candidates.starts), np.zeros(len(linked), np.int64)
    places = np.full(len(target.vocabulary), _NONE)
    _count_together(occurrences, target.sentences, candidates, places, together)

    per_pair = np.bincount(target.sentences.words) / len(target)
    ranked = np.lexsort((per_pair[candidates.words] * counts[owners] - together, owners))
    ranked = ranked[linked[ranked] >= _LINKED * together[ranked]]
    candidates, owners = _rows(candidates, ranked), owners[ranked]
    room = int(np.bincount(owners, together[ranked]).max(initial=0))
    lists = (np.empty(size, np.int64) for size in (len(places), room, room, len(target)))
    translated = np.zeros(len(ranked), np.int64)
    _choose(occurrences, target.sentences, candidates, _Meetings(places, *lists), translated)

    # A translation that was seen once shows how often new text will need one that was never seen.
    vanishes = 1 - np.bincount(owners, translated * (translated > 1), len(counts)) / (counts + 1)
    # Nearly every sentence has an article, whatever became of the source's.
    expected = np.bincount(owners, per_pair[candidates.words] * (translated > 0), len(counts))
    costs = np.interp(vanishes * np.exp(expected), [_SELDOM, _OFTEN], [1.0, 0.0]).astype(np.float32)
    is_kept = (costs[owners] > 0) & (translated > 0)
    spelt_alike = source.vocabulary.find(Texts.of(map(str.lower, target.vocabulary)))
    is_kept &= (spelt_alike[candidates.words] != owners) | (translated >= _COPIED * counts[owners])
    return WordGroups(_rows(candidates, np.flatnonzero(is_kept)), costs)


def _linked_words(source: Corpus, target: Corpus, links: Links) -> tuple[Sentences, Ints]:
    """The target words that each source word is ever linked to, and how often."""
    pairs = links.pairs
    ours = source.sentences.words[source.sentences.starts[pairs] + links.sources].astype(np.int64)
    theirs = target.sentences.words[target.sentences.starts[pairs] + links.targets]
    keys, linked = np.unique(ours << 32 | theirs, return_counts=True)
    starts = starts_of(np.bincount(keys >> 32, minlength=len(source.vocabulary)))
    return Sentences(keys.astype(np.int32), starts), linked


def _rows(candidates: Sentences, chosen: Ints) -> Sentences:
    sizes = np.bincount(owners_of(candidates.starts)[chosen], minlength=len(candidates.starts) - 1)
    return Sentences(candidates.words[chosen], starts_of(sizes))


@kernel
def _count_together(
    occurrences: _Occurrences, targets: Sentences, candidates: Sentences, places: Ints, counts: Ints
) -> None:
    for word in range(len(occurrences.starts) - 1):
        first, end = candidates.starts[word], candidates.starts[word + 1]
        _number(candidates.words[first:end], places)
        previous = _NONE
        for pair in occurrences.pairs[occurrences.starts[word] : occurrences.starts[word + 1]]:
            if pair != previous:
                for other in targets.words[targets.starts[pair] : targets.starts[pair + 1]]:
                    if places[other] != _NONE:
                        counts[first + places[other]] += 1
            previous = pair
        _forget(candidates.words[first:end], places)


@kernel
def _choose(
    occurrences: _Occurrences,
    targets: Sentences,
    candidates: Sentences,
    meetings: _Meetings,
    translated: Ints,
) -> None:
    """Take each word's candidates in turn, and count the occurrences left for each to translate.

    One that mostly stands beside an earlier one counts none: it is a companion, and no alternative.
    So `cannot` gets `nicht` and `keine`, but not `kann`.
    """
    for word in range(len(occurrences.starts) - 1):
        first, end = candidates.starts[word], candidates.starts[word + 1]
        pairs = occurrences.pairs[occurrences.starts[word] : occurrences.starts[word + 1]]
        _list_meetings(pairs, targets, candidates.words[first:end], meetings)
        for place in range(end - first):
            seen, alone = _supply(meetings, place, 1)
            if 2 * alone > seen:
                translated[first + place] = alone
            else:
                _supply(meetings, place, -1)


@inlined
def _list_meetings(pairs: Ints, targets: Sentences, words: Int32Array, meetings: _Meetings) -> None:
    _number(words, meetings.places)
    for place in range(len(words)):
        meetings.firsts[place] = _NONE
    count, previous = 0, _NONE
    for pair in pairs:
        if pair == previous:
            meetings.needed[pair] += 1
            continue
        meetings.needed[pair], previous = 1, pair
        for other in targets.words[targets.starts[pair] : targets.starts[pair + 1]]:
            place = meetings.places[other]
            if place != _NONE:
                meetings.nexts[count], meetings.pairs[count] = meetings.firsts[place], pair
                meetings.firsts[place], count = count, count + 1
    _forget(words, meetings.places)


@inlined
def _supply(meetings: _Meetings, place: int, amount: int) -> tuple[int, int]:
    """Meet needs with a candidate. Return its occurrences, and those of them that were needed."""
    seen = alone = 0
    at = meetings.firsts[place]
    while at != _NONE:
        seen, alone = seen + 1, alone + (meetings.needed[meetings.pairs[at]] > 0)
        meetings.needed[meetings.pairs[at]] -= amount
        at = meetings.nexts[at]
    return seen, alone


@inlined
def _number(words: Int32Array, places: Ints) -> None:
    for place, word in enumerate(words):
        places[word] = place


@inlined
def _forget(words: Int32Array, places: Ints) -> None:
    for word in words:
        places[word] = _NONE
