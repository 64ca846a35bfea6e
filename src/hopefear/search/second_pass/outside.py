"""Features of the second pass that come from outside: pretrained models, and users' functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hopefear.errors import InputError, counted, quoted
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.runtime.arrays import Floats, owners_of, starts_of

if TYPE_CHECKING:
    from hopefear.models.pretrained.scorer import PretrainedScorer


@dataclass(frozen=True)
class Function:
    name: str
    function: Callable[[str, list[str]], Any]

    def __call__(self, sources: Sequence[str], lists: Sequence[Sequence[str]]) -> Floats:
        return np.concatenate(list(map(self._values, sources, lists)))

    def _values(self, source: str, candidates: Sequence[str]) -> Floats:
        returned = self.function(source, list(candidates))
        try:
            values = np.fromiter(returned, np.float64)
        except (TypeError, ValueError):
            values = np.empty(0)
        if len(values) != len(candidates) or not (np.abs(values) <= MAX_MAGNITUDE).all():
            raise InputError(
                f"feature {self.name} must return a finite number for each candidate, and did not "
                f"for the {counted(len(candidates), 'candidate')} of {quoted(source)}"
            )
        return values


@dataclass(frozen=True)
class Pretrained:
    scorer: "PretrainedScorer"

    def __call__(self, sources: Sequence[str], lists: Sequence[Sequence[str]]) -> Floats:
        starts = starts_of(list(map(len, lists)))
        owners, given = owners_of(starts), [self.scorer.prompt({"source": x}) for x in sources]
        prompts = [given[at] for at in owners] if self.scorer.template else None
        texts = [text for each in lists for text in each]
        scores = self.scorer(
            texts,
            prompts,
            lenient=True,
            describe=lambda row: f"a translation of {quoted(sources[owners[row]])}",
        )
        # The feature has no say in a line that has a candidate too long for the model.
        has_all = np.logical_and.reduceat(np.isfinite(scores), starts[:-1])
        return np.where(has_all[owners], scores, 0.0)
