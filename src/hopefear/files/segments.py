"""Files of one text per sentence, plain or keyed (`id text`), and pairing them with sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, line_error, listed, quoted
from hopefear.files.fields import ID_FIELDS, RIGHT_ANSWER_FIELDS, TEXT_FIELDS, is_one_of
from hopefear.files.ids import (
    SAMPLE,
    Evidence,
    are_numbers,
    are_shared,
    evidence_in_first_words,
    evidence_of,
    has_further_columns,
    is_title,
    nearly_all,
    share_in_form_of,
)
from hopefear.text.store import Texts

KEYS_TAKEN = "each line's first word is taken for its id; --no-keyed scores it as text"
_TEXT_NAMES = (*TEXT_FIELDS, *RIGHT_ANSWER_FIELDS)
_OR_WORST = "; --missing worst scores such a sentence as empty"
SAY_WHICH = "pass --keyed if they are ids, or --no-keyed if they are text"


def split_key(line: str) -> tuple[str, str]:
    key, *text = line.split(maxsplit=1)
    return key, "".join(text).rstrip()


class IdLayout(NamedTuple):
    """Where a file's ids may be. The file that it is paired with confirms that they are ids."""

    verb: str  # whether lines "open" or "end" with the keys
    keys: list[str]
    evidence: Evidence
    read: Callable[[], "Segments"]


@dataclass(frozen=True)
class Segments:
    """Hypotheses, or one set of references."""

    source: str
    texts: Texts
    ids: Sequence[str] | None = None  # known when they came apart from the text
    layout: IdLayout | None = None  # where ids would be, if not in the first words
    is_file: bool = False  # so that blank lines at the end may be an editor's

    @cached_property
    def keys(self) -> Sequence[str]:
        """The ids, or what would be the ids."""
        if self.ids is not None:
            return self.ids
        if self.layout:
            return self.layout.keys
        return [words[0] for line in self.texts if (words := line.split(maxsplit=1))]

    @cached_property
    def evidence(self) -> Evidence:
        if self.ids is not None:
            return Evidence.CERTAIN
        if self.layout:
            return self.layout.evidence
        lines = first_lines(self.texts)
        # The first lines are enough to rule out prose, which saves splitting the rest.
        found = evidence_in_first_words([split_key(line)[0] for line in lines], lines)
        return found and evidence_in_first_words(self.keys, lines)

    @property
    def described(self) -> str:
        verb = self.layout.verb if self.layout else "open"
        keys = listed(self.keys, 3)
        return f"the lines of {self.source} {verb} with ids, or words like them ({keys})"

    @cached_property
    def keyed(self) -> "Segments":
        """The same, with the ids apart from the text."""
        if self.ids is not None:
            return self
        if self.layout:
            return self.layout.read()
        sample = first_lines(self.texts)
        if 2 * sum(map(has_further_columns, sample)) > len(sample):
            row = next(at for at, line in enumerate(self.texts) if has_further_columns(line))
            problem = "several columns follow the id; add a header that names id and text"
            raise line_error(self.source, row + 1, problem)
        texts: dict[str, str] = {}
        for number, line in enumerate(self.texts, 1):
            if line.strip():
                key, text = split_key(line)
                if not texts and is_one_of(key, ID_FIELDS) and is_one_of(text, _TEXT_NAMES):
                    continue  # a header
                if not texts and is_title(line, sample):
                    raise title_error(self.source, number, line)
                if key in texts:
                    raise repeated_id(self.source, number, key)
                texts[key] = text
        return Segments(self.source, Texts.of(texts.values()), list(texts))

    def by_key(self) -> dict[str, str]:
        return dict(zip(self.keyed.keys, self.keyed.texts))

    def joined_to(self, ids: Sequence[str], other: str, blank: bool = False) -> Texts:
        """Return the text for each of `ids`, from the file `other`; with `blank`, even if none."""
        rows, known = {key: row for row, key in enumerate(self.keyed.keys)}, set(ids)
        if not blank and (missing := [key for key in ids if key not in rows]):
            raise InputError(f"{self.source} has no line for id {listed(missing)} of {other}")
        if extra := [key for key in rows if key not in known]:
            absent = f"id {listed(extra)} of {self.source}"
            raise InputError(f"{other} has nothing for {absent}{_OR_WORST}")
        texts, order = self.keyed.texts, np.array([rows.get(key, -1) for key in ids], np.int64)
        starts, ends = (np.append(each, 0)[order] for each in (texts.starts, texts.ends))
        return replace(texts, starts=starts, ends=ends)

    def trimmed(self, count: int) -> Texts:
        """Drop the blank lines that editors leave at the end, but keep `count` lines."""
        end = len(self.texts)
        while end > count and not self.texts[end - 1].strip():
            end -= 1
        return replace(self.texts, starts=self.texts.starts[:end], ends=self.texts.ends[:end])

    def counted_as(self, count: int, other: str, unit: str) -> Texts:
        """Return the lines, of which there must be as many as the file `other` has."""
        texts = self.trimmed(count)
        if len(texts) != count:
            raise InputError(
                f"{other} has {counted(count, unit)} but {self.source} has "
                f"{counted(len(texts), 'line')}; give one line per sentence, in the same order"
            )
        return texts


def repeated_id(source: str, line: int, key: str) -> InputError:
    return line_error(source, line, f"id {key} occurs twice; keep one")


def title_error(source: str, line: int, text: str) -> InputError:
    problem = f"{quoted(text.strip())} does not open with an id as the other rows do"
    return line_error(source, line, f"{problem}; write it as they are, or remove it if a title")


def first_lines(texts: Texts) -> list[str]:
    return [line for line in texts.take(np.flatnonzero(texts.sizes)[:SAMPLE]) if line.strip()]


def ids_without_lists(references: Segments, ids: Sequence[str], keyed: bool | None) -> list[str]:
    """The sentences that have a reference, but no n-best list."""
    known = set(ids)
    if joins_by_id(references, ids, keyed):
        return [key for key in references.keyed.keys if key not in known]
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


def joins_by_id(
    lines: Segments, ids: Sequence[str], keyed: bool | None, texts: Texts | None = None
) -> bool:
    """Whether `lines` pair by id with `texts`, which are known to have `ids`."""
    if keyed is not None:
        return keyed
    if lines.ids is not None:
        # Lists that are merely numbered pair in order with texts that have ids of their own.
        return not are_numbers(ids) or not set(ids).isdisjoint(lines.ids)
    keys, evidence = lines.keys, lines.evidence
    sample = [split_key(line) for line in first_lines(lines.texts)]
    # A line of one word, such as a number that answers a question, is more than an id.
    has_text = bool(lines.layout) or any(text for _, text in sample)
    has_text = has_text or evidence_of(keys) == Evidence.CERTAIN
    is_shared = has_text and are_shared(keys, ids)
    texts_start_alike = not lines.layout and texts is not None and _start_like_keys(texts, sample)
    if are_numbers(ids):
        is_shared = is_shared and nearly_all(len(set(keys)), len(keys))
        if is_shared and texts_start_alike:
            raise InputError(f"{lines.described}, and so do the texts; {SAY_WHICH}")
    elif evidence == Evidence.CERTAIN:
        return True
    if not is_shared and not texts_start_alike and evidence >= Evidence.IN_ORDER:
        raise InputError(
            f"{lines.described}, but the sentences' ids are {listed(ids, 3)}; give both the same "
            "ids, or pass --no-keyed if they are text"
        )
    return is_shared


def _start_like_keys(texts: Texts, keyed: list[tuple[str, str]]) -> bool:
    """Whether `texts` open with words like the keys far more often than the keyed texts do."""
    spread = first_lines(texts.sample(SAMPLE))
    ours, theirs = (
        share_in_form_of([key for key, _ in keyed], [split_key(x)[0] for x in each if x])
        for each in (spread, [text for _, text in keyed])
    )
    return ours > theirs + 0.25
