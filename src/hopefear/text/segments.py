"""Files of one text per sentence, plain or keyed (`id text`), and pairing them with sentences."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopefear.errors import InputError, counted, line_error, listed, note
from hopefear.text.store import Texts

_NUMBER = re.compile(r"\d+")
ID_LIKE = re.compile(r"(?=.*[\d_])\w([\w.:/#+-]*\w)?")
# So many lines of prose would not all open with different words.
_SAMPLE = 50
_NEARLY_ALL = 0.9
KEYS_TAKEN = "each line's first word is taken for its id; --no-keyed scores it as text"
_OR_WORST = "; --missing worst scores such a sentence as empty"


def are_numbers(ids: Iterable[str]) -> bool:
    return all(key.isascii() and key.isdigit() and len(key) < 19 for key in ids)


def split_key(line: str) -> tuple[str, str]:
    key, *text = line.split(maxsplit=1)
    return key, "".join(text).rstrip()


@dataclass(frozen=True)
class Segments:
    """Hypotheses, or one set of references."""

    source: str
    texts: Texts
    ids: Sequence[str] | None = None  # known when they came apart from the text

    @cached_property
    def _first_words(self) -> list[str]:
        return [split_key(line)[0] for line in self.texts if line.strip()]

    def looks_keyed(self) -> bool:
        """Whether the lines open with ids, going by this file alone."""
        if self.ids is not None:
            return True
        lines = [words for line in self.texts.take(slice(_SAMPLE)) if (words := line.split())]
        keys = {words[0] for words in lines}
        if not lines or len(keys) < len(lines):
            return False
        if all(map(ID_LIKE.fullmatch, keys)) and (len(keys) > 1 or not are_numbers(keys)):
            # Ids differ in form from the text, unlike the first of `w12 w7 w31`.
            forms = {_NUMBER.sub("0", key) for key in keys}
            alike = [_NUMBER.sub("0", word) in forms for words in lines for word in words[1:]]
            return 2 * sum(alike) < len(alike)
        return len(keys) == _SAMPLE and 2 * sum(len(words) > 1 for words in lines) > _SAMPLE

    def is_keyed_by(self, ids: Sequence[str]) -> bool:
        """Whether the lines open with these ids. A few may be missing, which is then an error."""
        if self.ids is not None:
            # Lists that are merely numbered pair in order with texts that have ids of their own.
            return not are_numbers(ids) or not set(ids).isdisjoint(self.ids)
        words = self._first_words
        shared = len(set(words).intersection(ids))
        return shared > _NEARLY_ALL * min(len(ids), len(words)) and (
            len(set(words)) > _NEARLY_ALL * len(words) or not are_numbers(ids)
        )

    def shares_ids(self, other: "Segments") -> bool:
        """Of two files that look keyed. Plain words count as ids only if nearly all agree."""
        ours, theirs = (each._first_words for each in (self, other))
        if all(map(ID_LIKE.fullmatch, ours)):
            return not set(ours).isdisjoint(theirs)
        return len(set(ours).intersection(theirs)) > _NEARLY_ALL * max(len(ours), len(theirs))

    def by_key(self) -> dict[str, str]:
        if self.ids is not None:
            return dict(zip(self.ids, self.texts))
        texts: dict[str, str] = {}
        for number, line in enumerate(self.texts, 1):
            if line.strip():
                key, text = split_key(line)
                if key in texts:
                    raise line_error(self.source, number, f"id {key} occurs twice; keep one")
                texts[key] = text
        return texts

    def joined_to(self, ids: Sequence[str], other: str, blank: bool = False) -> Texts:
        """Return the text for each of `ids`, from the file `other`; with `blank`, even if none."""
        texts, known = self.by_key(), set(ids)
        if not blank and (missing := [key for key in ids if key not in texts]):
            raise InputError(f"{self.source} has no line for id {listed(missing)} of {other}")
        if extra := [key for key in texts if key not in known]:
            raise InputError(
                f"{other} has nothing for id {listed(extra)} of {self.source}{_OR_WORST}"
            )
        return Texts.of(texts.get(key, "") for key in ids)

    def trimmed(self, count: int) -> Texts:
        """Drop the blank lines that editors leave at the end, but keep `count` lines."""
        end = len(self.texts)
        while end > count and not self.texts[end - 1].strip():
            end -= 1
        return self.texts.take(slice(end))

    def counted_as(self, count: int, other: str, unit: str) -> Texts:
        """Return the lines, of which there must be as many as the file `other` has."""
        texts = self.trimmed(count)
        if len(texts) != count:
            raise InputError(
                f"{other} has {counted(count, unit)} but {self.source} has "
                f"{counted(len(texts), 'line')}; give one line per sentence, in the same order"
            )
        return texts


def ids_without_lists(references: Segments, ids: Sequence[str], keyed: bool | None) -> list[str]:
    """The sentences that have a reference, but no n-best list."""
    known = set(ids)
    if joins_by_id(references, ids, keyed):
        return [key for key in references.by_key() if key not in known]
    lines = range(len(references.trimmed(len(ids))) if are_numbers(ids) else 0)
    return [key for key in map(str, lines) if key not in known] if len(lines) > len(ids) else []


def pair_with_lists(
    references: Segments, ids: Sequence[str], lists: str, keyed: bool | None
) -> Texts:
    """Return a reference for each sentence id of the n-best lists named `lists`."""
    if joins_by_id(references, ids, keyed):
        return references.joined_to(ids, lists)
    lines = len(references.trimmed(len(ids)))
    if are_numbers(ids):
        numbers = np.array(ids, np.int64)
        consecutive = numbers[-1] - numbers[0] == len(ids) - 1
        if not consecutive and numbers[-1] >= lines:
            gap = numbers[np.diff(numbers).argmax()] + 1
            raise InputError(
                f"{lists} skips id {gap} and goes on to id {numbers[-1]}, so its ids are not the "
                f"line numbers of {references.source}; write the references as `id text`"
            )
        if numbers[-1] < lines and len(ids) < lines:
            missing = listed(np.setdiff1d(np.arange(lines), numbers))
            raise InputError(
                f"{lists} has no candidates for id {missing}: it has "
                f"{counted(len(ids), 'sentence')} and {references.source} has "
                f"{counted(lines, 'line')}{_OR_WORST}"
            )
    return references.counted_as(len(ids), lists, "sentence")


def joins_by_id(references: Segments, ids: Sequence[str], keyed: bool | None) -> bool:
    if keyed is not None:
        return keyed
    return references.is_keyed_by(ids) or (not are_numbers(ids) and references.looks_keyed())


def pair_segments(
    outputs: Sequence[Segments], references: Sequence[Segments], keyed: bool | None, lenient: bool
) -> tuple[list[Texts], list[Texts]]:
    """Line outputs up with references, by id if both have ids. `lenient`: a lost id is blank."""
    first = outputs[0]
    if not len(first.texts):
        raise InputError(f"{first.source} is empty")
    if keyed is None:
        keyed = all(_both_keyed(first, each) for each in references)
        if keyed and first.ids is None:
            note(KEYS_TAKEN)
    if not keyed:
        count = len(first.trimmed(min(len(each.texts) for each in [first, *references])))
        lines = [each.counted_as(count, first.source, "line") for each in [*outputs, *references]]
        return lines[: len(outputs)], lines[len(outputs) :]
    ids = list(first.by_key() | (references[0].by_key() if lenient else {}))
    if not ids:
        raise InputError(f"{first.source} is blank")
    paired = [each.joined_to(ids, first.source) for each in references]
    return [each.joined_to(ids, references[0].source, lenient) for each in outputs], paired


def _both_keyed(one: Segments, other: Segments) -> bool:
    if one.ids is not None and other.ids is not None:
        return True
    if one.ids is not None or other.ids is not None:
        plain = other if other.ids is None else one
        return plain.is_keyed_by(one.ids or other.ids or ())
    looks = one.looks_keyed(), other.looks_keyed()
    if looks[0] != looks[1]:
        marked, plain = (one, other) if looks[0] else (other, one)
        words = marked._first_words
        if len(words) > 2 and all(map(ID_LIKE.fullmatch, words)) and not plain.is_keyed_by(words):
            raise InputError(
                f"the lines of {marked.source} open with ids, but those of {plain.source} do not; "
                "give both ids (`rerank --output kaldi` does), or pass --no-keyed if they are text"
            )
    if all(looks):
        return one.shares_ids(other)
    heads = [
        [line.split()[:1] for line in each.texts.take(slice(_SAMPLE))] for each in (one, other)
    ]
    if heads[0] == heads[1] and 1 < len(heads[0]) == len({tuple(each) for each in heads[0]}):
        note(
            "lines open with the same distinct words, which are scored; "
            "if they are ids, pass --keyed"
        )
    return False
