"""The corpus as a translation memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from hopefear.runtime.arrays import Bytes, Hashes, Ints, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.protection.layout import WHITE_SPACE, sentences_of
from hopefear.text.protection.masking import Masker
from hopefear.text.protection.templates import Template, laid_out_as
from hopefear.text.store import Texts

# A pair outweighs any number of sentences that were cut out of longer pairs.
_WHOLE_PAIR = 1 << 32
_PAIRS_PER_SHARD = 10_000
_WITH_SLOTS = "\n"  # opens such a key, and no other


@dataclass(frozen=True)
class Memory:
    """Key k has the translation data[starts[k]:starts[k + 1]]."""

    keys: Hashes  # sorted
    data: Bytes
    starts: Ints

    @classmethod
    def of(cls, masker: Masker, pairs: Iterable[tuple[str, str]], workers: Workers) -> Self:
        """Each sentence gets its commonest translation, of those that keep its spans."""
        counted = list(Counter(pairs).items())
        firsts = range(0, len(counted), _PAIRS_PER_SHARD)
        shards = [counted[first : first + _PAIRS_PER_SHARD] for first in firsts]
        votes: Counter[tuple[str, str]] = Counter()
        for part in workers.map_in_processes(partial(_votes, masker), shards, "storing the memory"):
            votes.update(part)
        best: dict[str, str] = {}
        for (key, translation), _ in votes.most_common():
            best.setdefault(key, translation)
        keys = Texts.of(best).hashes()
        order = keys.argsort()
        translations = Texts.of(best.values()).take(order).compacted()
        return cls(keys[order], translations.array, starts_of(translations.sizes))

    def translations(self, masker: Masker, sentences: Sequence[str]) -> list[str | None]:
        """None for a sentence that it lacks. They have no white space at either end."""
        templates = [Template.of(masker, sentence) for sentence in sentences]
        exact = self._find(each.text for each in templates)
        general = self._find(_WITH_SLOTS + each.key for each in templates)
        plain = self._find(each.key for each in templates)
        found: list[str | None] = []
        for sentence, template, text, *slotted in zip(sentences, templates, exact, general, plain):
            choices = [text] if text else [template.filled(x) for x in slotted if x]
            text = next((x for x in choices if template.is_kept_by(masker, x)), None)
            found.append(laid_out_as(masker, sentence, text) if text and masker.is_raw else text)
        return found

    def _find(self, keys: Iterable[str]) -> list[str | None]:
        hashes = Texts.of(keys).hashes()
        places = self.keys.searchsorted(hashes).clip(max=len(self.keys) - 1)
        is_found = self.keys[places] == hashes if len(self.keys) else [False] * len(hashes)
        return [self._translation(at) if found else None for at, found in zip(places, is_found)]

    def _translation(self, at: int) -> str:
        return self.data[self.starts[at] : self.starts[at + 1]].tobytes().decode()


def _votes(masker: Masker, counted: list[tuple[tuple[str, str], int]]) -> Counter[tuple[str, str]]:
    votes: Counter[tuple[str, str]] = Counter()
    for (source, target), count in counted:
        for ours, theirs, weight in _with_sentences(masker, source, target):
            for entry in _entries(masker, ours, theirs):
                votes[entry] += weight * count
    return votes


def _with_sentences(masker: Masker, source: str, target: str) -> Iterator[tuple[str, str, int]]:
    """The pair, and its sentences if both sides have as many. Each comes with its weight."""
    source, target = source.strip(WHITE_SPACE), target.strip(WHITE_SPACE)
    yield source, target if masker.is_raw else " ".join(target.split()), _WHOLE_PAIR
    if masker.is_raw and len(ours := sentences_of(source, masker.language)) > 1:
        theirs = sentences_of(target, "")
        if len(ours) == len(theirs):
            yield from ((one, other, 1) for one, other in zip(ours, theirs))


def _entries(masker: Masker, source: str, target: str) -> Iterator[tuple[str, str]]:
    template = Template.of(masker, source)
    if source and target and template.is_kept_by(masker, target):
        yield template.text, target
        if template.key != template.text and (general := template.with_slots(masker, target)):
            yield _WITH_SLOTS + template.key, general
