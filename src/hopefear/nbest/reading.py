"""How to read n-best lists: the options that `tune`, `rerank` and `export` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hopefear.errors import check_at_least, check_choice


@dataclass(frozen=True)
class Reading:
    format: str | None = None  # None: told from the content
    id: str | None = None  # the field of the sentence id; None: one of the usual names
    text: str | None = None  # the same for the candidate's text
    fields: Sequence[str] | None = None  # the features to use; None: every numeric field
    ignore: Sequence[str] = ()  # fields that are never features
    per_sentence: int | None = None  # rows have no ids, and so many in turn share a sentence
    missing: str = "error"  # or "worst"
    features: Any = None  # further scores: by name, a path or an array
    add: Sequence[str] = ()  # features to derive
    scoring: Mapping[str, Any] = field(default_factory=dict)  # the metric's options, for consensus
    output: str | None = None  # the layout that `rerank` writes by default
    # If given, a reader may drop candidates that cannot win under these weights.
    winners_under: Mapping[str, float] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_choice("--missing", self.missing, ("error", "worst"))
        check_at_least("--per-sentence", self.per_sentence, 1)
        for name in ("fields", "ignore", "add"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, value.split(","))

    @property
    def lenient(self) -> bool:
        """Whether a missing score is read as NaN rather than refused."""
        return self.missing == "worst"
