"""Files of one text per sentence, plain or keyed (`id text`), and pairing them with sentences."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hopefear.errors import InputError, counted, line_error, listed
from hopefear.text.files import FilePath, read_texts
from hopefear.text.store import Texts

_NUMBER = re.compile(r"\d+")
_ID_LIKE = re.compile(r"(?=.*[\d_])\w([\w.:/#+-]*\w)?")
# So many lines of prose would not all open with different words.
_SAMPLE = 50
_NEARLY_ALL = 0.9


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

    @classmethod
    def read(cls, path: FilePath) -> Self:
        return cls(str(path), read_texts(path))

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
        if all(map(_ID_LIKE.fullmatch, keys)) and (len(keys) > 1 or not are_numbers(keys)):
            # Ids differ in form from the text, unlike the first of `w12 w7 w31`.
            forms = {_NUMBER.sub("0", key) for key in keys}
            alike = [_NUMBER.sub("0", word) in forms for words in lines for word in words[1:]]
            return 2 * sum(alike) < len(alike)
        return len(keys) == _SAMPLE and 2 * sum(len(words) > 1 for words in lines) > _SAMPLE

    def is_keyed_by(self, ids: Sequence[str]) -> bool:
        """Whether the lines open with these ids. A few may be missing, which is then an error."""
        if self.ids is not None:
            return True
        words = self._first_words
        shared = len(set(words).intersection(ids))
        return shared > _NEARLY_ALL * min(len(ids), len(words)) and (
            len(set(words)) > _NEARLY_ALL * len(words) or not are_numbers(ids)
        )

    def shares_ids(self, other: "Segments") -> bool:
        """Of two files that look keyed. Plain words count as ids only if nearly all agree."""
        ours, theirs = (each.ids or each._first_words for each in (self, other))
        if all(map(_ID_LIKE.fullmatch, ours)):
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

    def joined_to(self, ids: Sequence[str], other: str) -> Texts:
        """Return the text for each of `ids`, which come from the file `other`."""
        texts = self.by_key()
        if missing := [key for key in ids if key not in texts]:
            raise InputError(f"{self.source} has no line for id {listed(missing)} of {other}")
        if len(texts) > len(ids):
            known = set(ids)
            extra = listed(key for key in texts if key not in known)
            raise InputError(f"{other} has nothing for id {extra} of {self.source}")
        return Texts.of(texts[key] for key in ids)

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


def pair_with_lists(
    references: Segments, ids: Sequence[str], lists: str, keyed: bool | None
) -> Texts:
    """Return a reference for each sentence id of the n-best lists named `lists`."""
    if references.is_keyed_by(ids) if keyed is None else keyed:
        return references.joined_to(ids, lists)
    texts = references.trimmed(len(ids))
    if are_numbers(ids):
        numbers = np.array(ids, np.int64)
        consecutive = numbers[-1] - numbers[0] == len(ids) - 1
        if not consecutive or (numbers[-1] < len(texts) and len(ids) < len(texts)):
            expected = np.arange(max(len(texts), len(ids)))
            raise InputError(
                f"{lists} has no candidates for id {listed(np.setdiff1d(expected, numbers))}: it "
                f"has {counted(len(ids), 'sentence')} and {references.source} has "
                f"{counted(len(texts), 'line')}. Decode every line, or write the references as "
                "`id text`"
            )
    elif keyed is None and references.looks_keyed():
        return references.joined_to(ids, lists)
    return references.counted_as(len(ids), lists, "sentence")


def pair_segments(
    hypotheses: Segments, references: Sequence[Segments], keyed: bool | None
) -> tuple[Texts, list[Texts], list[str] | None]:
    """Line hypotheses up with references, by id if both have ids. Also return those ids."""
    if not len(hypotheses.texts):
        raise InputError(f"{hypotheses.source} is empty")
    if keyed is None:
        keyed = all(each.looks_keyed() for each in [hypotheses, *references]) and all(
            each.shares_ids(hypotheses) for each in references
        )
    if keyed:
        texts = hypotheses.by_key()
        ids = list(texts)
        if not ids:
            raise InputError(f"{hypotheses.source} is blank")
        joined = [each.joined_to(ids, hypotheses.source) for each in references]
        return Texts.of(texts.values()), joined, ids
    count = min(len(each.texts) for each in [hypotheses, *references])
    lines = hypotheses.trimmed(count)
    paired = [each.counted_as(len(lines), hypotheses.source, "line") for each in references]
    return lines, paired, None
