"""Candidates with their ids, and the layouts in which `rerank` and `export` write them."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np

from hopefear.errors import InputError, check_choice, quoted
from hopefear.files.fields import ID_FIELDS, TEXT_FIELDS, Record, is_one_of
from hopefear.files.ids import are_numbers
from hopefear.metrics.ranking import as_trec_eval_reads

_LINES = {"text": "{1}\n", "kaldi": "{0} {1}\n", "trn": "{1} ({0})\n"}


class Listing(list[str]):
    """A list of texts that knows their sentences' `ids`, and their other fields as `records`.

    `totals` has their model scores, with None for one that lost for a missing score.
    """

    def __init__(
        self,
        texts: Iterable[str],
        ids: Sequence[str],
        details: Callable[[], list[Record]],
        lines: bool = False,
        layout: str | None = None,
        totals: Iterable[float | None] = (),
    ) -> None:
        """With `lines`, numeric ids are line numbers, so a gap in them is a lost sentence."""
        super().__init__(texts)
        self.ids, self._details, self._lines = list(ids), details, lines
        self._layout, self.totals = layout, list(totals)

    def __reduce__(self) -> tuple[Any, ...]:
        details = self._details().copy
        return type(self), (list(self), self.ids, details, self._lines, self._layout, self.totals)

    @cached_property
    def records(self) -> list[Record]:
        whole = self._has_whole_ids()
        rows = zip(self.ids, self, self._details())
        return [_record(int(key) if whole else key, text, fields) for key, text, fields in rows]

    def formatted(self, layout: str | None = None) -> str:
        """Lay out as `text`, `kaldi`, `trn`, `jsonl` or `trec`. By default, keys are kept."""
        layout = layout or self._layout or self._usual_layout()
        check_choice("layout", layout, [*_LINES, "jsonl", "trec"])
        if layout == "trec":
            return self._as_trec()
        if layout == "jsonl":
            objects = map(json.JSONEncoder(ensure_ascii=False, default=str).encode, self.records)
            return "".join(f"{each}\n" for each in objects)
        for key, text in zip(self.ids, self):
            if "\n" in text.strip():
                remedy = "use --output jsonl"
                raise InputError(f"a candidate for id {quoted(key)} has several lines; {remedy}")
            if layout != "text" and len(key.split()) > 1:
                remedy = "use --output jsonl or --output text"
                raise InputError(f"id {quoted(key)} has spaces; {remedy}")
        # Most readers of lines would take a stray carriage return for the end of one.
        texts = (text.strip().replace("\r", " ") for text in self)
        return "".join(map(_LINES[layout].format, self.ids, texts))

    def as_run(self) -> dict[str, dict[str, float]]:
        """The totals by id and text, as pytrec_eval and ranx take a run."""
        run: dict[str, dict[str, float]] = {}
        for key, text, total in zip(self.ids, self, self._totals_in_order()):
            run.setdefault(key, {})[text] = total
        return run

    def _as_trec(self) -> str:
        for kind, names in ("query", dict.fromkeys(self.ids)), ("document", self):
            if spaced := next((x for x in names if len(x.split()) != 1), None):
                problem = f"{kind} {quoted(spaced)} has spaces, which a TREC run cannot hold"
                raise InputError(f"{problem}; use --output jsonl")
        lines, last, rank = [], None, 0
        for key, text, total in zip(self.ids, self, self._totals_in_order()):
            last, rank = key, rank + 1 if key == last else 1
            lines.append(f"{key} Q0 {text} {rank} {total!r} hopefear\n")
        return "".join(lines)

    def _totals_in_order(self) -> list[float]:
        """trec_eval sorts by totals in single precision, and then by falling name.

        Where that would change this order, a total is lowered by the least that keeps it.
        """
        if len(self.totals) != len(self) or None in self.totals:
            raise InputError("a run needs a total for every candidate; use --output jsonl")
        totals = cast(list[float], self.totals.copy())
        seen = as_trec_eval_reads(np.array(totals)).tolist()
        for at in range(1, len(totals)):
            if seen[at] >= seen[at - 1] and self.ids[at] == self.ids[at - 1]:
                totals[at], seen[at] = min(totals[at], totals[at - 1]), seen[at - 1]
                if self[at] > self[at - 1]:
                    lower = np.nextafter(np.float32(seen[at]), np.float32(-np.inf))
                    totals[at] = seen[at] = float(lower)
        return totals

    def _has_whole_ids(self) -> bool:
        return are_numbers(self.ids) and all(str(int(key)) == key for key in self.ids)

    def _usual_layout(self) -> str:
        if not self._has_whole_ids():
            return "jsonl" if any(len(key.split()) > 1 for key in self.ids) else "kaldi"
        gaps = (at for at, key in enumerate(self.ids, int(self.ids[0])) if int(key) != at)
        if (gap := next(gaps, None)) is not None and self._lines:
            raise InputError(
                f"the lists have no candidates for id {gap}, so the lines after it would be out "
                "of step; use --output kaldi to print ids, or --output text to go on"
            )
        return "text" if gap is None else "kaldi"


class RankedListing(Listing):
    """Each query's documents in order, which `score` and `compare` take for a run."""


def _record(key: str | int, text: str, fields: Record) -> Record:
    """A field that a reader could take for the id or the text, and is not, gets a prefix."""
    record: Record = {"id": key, "text": text}
    for name, value in fields.items():
        roles = _could_pass_for(name)
        is_confusable = roles and any(str(value) != str(record[ours]) for ours in roles)
        record.setdefault(f"input.{name}" if is_confusable else name, value)
    return record


@lru_cache(4096)
def _could_pass_for(name: str) -> list[str]:
    roles = ("id", ID_FIELDS), ("text", TEXT_FIELDS)
    return [ours for ours, usual in roles if is_one_of(name, usual[: usual.index(ours) + 1])]
