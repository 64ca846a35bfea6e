"""What `tune` optimises: a metric against references, a field, or the user's own function."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hopefear.errors import InputError, listed, quoted
from hopefear.files.grouping import group_label, group_values, names_field
from hopefear.lists.candidates import Candidates
from hopefear.lists.columns import ABSENT
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.lists.groups import Groups
from hopefear.lists.lists import NbestLists
from hopefear.lists.order import per_candidate
from hopefear.lists.problem import Problem
from hopefear.metrics.custom import as_numbers, name_of, results_of
from hopefear.options.tuning import ObjectiveOptions
from hopefear.runtime.arrays import Floats, Ints, owners_of
from hopefear.text.store import Texts
from hopefear.text.tokenizers import suited_tokenizer


class Objective(ObjectiveOptions):
    @property
    def custom(self) -> Any:
        """The gain or loss, if any: a field's name, a number per candidate or a function."""
        return self.gain if self.loss is None else self.loss

    @property
    def fields(self) -> list[str]:
        return [name for name in (self.custom, self.group) if isinstance(name, str)]

    def problem(self, lists: NbestLists, values: Floats) -> Problem:
        return Problem.of_values(lists, self._label, values, 1.0 if self.loss is None else -1.0)

    def values(self, lists: NbestLists, references: Sequence[Texts]) -> Floats:
        if isinstance(self.custom, str):
            return _checked(lists, self.custom, self._filled(lists, _field(lists, self.custom)))
        if callable(self.custom):
            return _checked(lists, self._label, _results(self.custom, lists, references))
        return np.asarray(per_candidate(self._label, self.custom, lists.pooled)[lists.origins, 0])

    def _filled(self, lists: NbestLists, values: list[Any]) -> list[Any]:
        """A blank in place of an answer, which nobody judged, gets the worst value there is."""
        if not lists.failed.any():
            return values
        numbers = as_numbers(values)
        worst = (np.fmin if self.loss is None else np.fmax).reduce(numbers)
        return [worst if blank else x for x, blank in zip(values, lists.failed & np.isnan(numbers))]

    @property
    def _label(self) -> str:
        if callable(self.custom):
            return name_of(self.custom)
        unnamed = "gain" if self.loss is None else "loss"
        return self.custom if isinstance(self.custom, str) else unnamed

    def groups(self, lists: NbestLists) -> Groups | None:
        """The groups that the user gave: by a field, an `id group` file, or the id's prefix."""
        group = self.group
        if group is None:
            return None
        if not names_field(group) and not (isinstance(group, str) and group in lists.pooled.fields):
            names = group_values(group, len(lists.ids), lists.ids)
        else:
            names = _field(lists, str(group), lists.starts[:-1])
        if lacking := [key for key, name in zip(lists.ids, names) if name is ABSENT]:
            raise InputError(f"--group {group} has no value for id {listed(lacking)}")
        groups = Groups.of_values(names, group_label(group))
        return Groups.apart(groups.size) if groups.by == ("none",) else groups


def _field(lists: NbestLists, name: str, rows: Ints | slice = slice(None)) -> list[Any]:
    if name not in lists.pooled.fields:
        known = listed([*lists.pooled.fields, *lists.features.names], 20)
        raise InputError(f"{lists.source} has no field {name} among {known}")
    return lists.field(name, rows)


def _results(
    function: Callable[..., Any], lists: NbestLists, references: Sequence[Texts]
) -> list[Any]:
    """Call it with a text and its reference, or references; without any, with a whole record."""
    if references:
        return results_of(function, lists.texts, lists.starts, references)
    sentences = owners_of(lists.starts).tolist()
    rows = zip(sentences, lists.texts, lists.records(np.arange(len(sentences))))
    return [function(record | {"id": lists.ids[at], "text": text}) for at, text, record in rows]


def _checked(lists: NbestLists, label: str, values: list[Any]) -> Floats:
    numbers = as_numbers(values)
    for row in np.flatnonzero(~(np.abs(numbers) <= MAX_MAGNITUDE))[:1].tolist():
        key = lists.ids[owners_of(lists.starts)[row]]
        rank = lists.pooled.ranks[lists.origins[row]] + 1
        shown = "missing" if values[row] is ABSENT else quoted(str(values[row]))
        raise InputError(
            f"{label} is {shown} for candidate {rank} of id {key}, {quoted(lists.texts[row])}, in "
            f"{lists.source}; it must be a finite number"
        )
    return numbers


def usual_metric(candidates: Candidates, has_references: bool) -> str:
    if not has_references:
        return "chrf"  # only consensus needs one then
    if not candidates.speech:
        return "bleu"
    return "wer" if suited_tokenizer(candidates.texts) == "13a" else "cer"
