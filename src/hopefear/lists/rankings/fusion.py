"""From each retriever's scores, on any scale and with gaps, to features that can be added up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hopefear.errors import InputError, listed, warn
from hopefear.lists.features import Features
from hopefear.lists.lists import NbestLists
from hopefear.lists.missing import fill_with_lowest
from hopefear.lists.rankings.pool import RRF, SQUARED
from hopefear.lists.scaling import scalings_of
from hopefear.lists.weights import Weights
from hopefear.options.declaring import Arguments
from hopefear.options.lists import FusionOptions
from hopefear.runtime import storage
from hopefear.runtime.arrays import Floats, Ints, longest_row, owners_of, split_rows
from hopefear.runtime.kernel import kernel
from hopefear.runtime.parallel import Workers
from hopefear.runtime.sorting import Sorter, sort_highest, top_rows

# More scores than this are a learning-to-rank system's features, not retrievers.
_MOST_RETRIEVERS = 16
_ROWS_PER_SHARD = 100_000
ATTRIBUTE = "attribute"  # a kind of score that ranks nothing, such as a flag


class Fusion(FusionOptions):
    normalize: Sequence[str] = ()

    @classmethod
    def recalled(cls, arguments: Arguments, weights: Weights | None, normalize: Any) -> Self:
        """The options given, and for the rest those that `weights` were tuned with."""
        stored = weights.settings if weights else {}
        kinds = {"fusion": str, "rrf_k": int | float, "distances": list}
        if not all(isinstance(stored[x], kind) for x, kind in kinds.items() if x in stored):
            raise InputError(
                f"the settings in {weights and weights.source} are damaged; tune again"
            )
        recalled = {name: stored[name] for name in kinds if name in stored}
        return cls(**(recalled | arguments.given_of(FusionOptions)), normalize=normalize)

    def settled(self, kinds: Mapping[str, str], has_weights: bool) -> Self:
        """Fill in what is usual. Weights that were written by hand apply to scores as they are."""
        if not are_retrievers(kinds):
            return replace(self, fusion=self.fusion or "scores")
        is_raw = has_weights or any("=" not in request for request in self.normalize)
        normalize = self.normalize if is_raw else ["min-max", *self.normalize]
        return replace(self, fusion=self.fusion or "both", normalize=normalize)

    @property
    def settings(self) -> dict[str, Any]:
        lists = {name: list(getattr(self, name)) for name in ("normalize", "distances")}
        ranks = {} if self.fusion == "scores" else {"rrf_k": self.rrf_k}
        return {"fusion": self.fusion, **ranks, **{name: x for name, x in lists.items() if x}}

    def features(self, lists: NbestLists, kinds: Mapping[str, str], workers: Workers) -> Features:
        """The scores, normalised; their reciprocal ranks; and with both, min-max scores' squares.

        The chance of relevance is flat among low scores, and steep among high ones.
        """
        names, scalings = lists.features.names, scalings_of(self.normalize)
        scored = [name for name in names if self.fusion == "scores" or kinds[name] != "ranks"]
        scored = [] if self.fusion == "ranks" else scored
        ranked = [] if self.fusion == "scores" else [x for x in names if kinds[x] != ATTRIBUTE]
        usual = dict(request.rpartition("=")[::2] for request in self.normalize)
        min_max = [name for name in scored if usual.get(name, usual.get("")) == "min-max"]
        squared = [name for name in min_max if name in ranked]
        derived = [*(name + RRF for name in ranked), *(name + SQUARED for name in squared)]
        dense = storage.zeros((len(scored) + len(derived), len(lists.origins)))

        def fill(shard: slice) -> None:
            rows, starts = _part(lists.starts, shard)
            columns = dict(zip(names, self.oriented(lists.features, rows)))
            for out, name in zip(dense, scored):
                chosen = name if name in scalings else ""
                out[rows] = columns[name]
                if chosen in scalings:
                    found = ~np.isnan(columns[name])
                    out[rows] = scalings[chosen](columns[name], found.astype(np.int64), starts)
                if name in min_max:
                    _set_off_found(out[rows], starts)
                else:
                    fill_with_lowest(Features.of_columns([name], out[None, rows]), starts)
            for out, name in zip(dense[len(scored) :], ranked):
                self._add_reciprocal_ranks(columns[name], starts, False, out[rows])
            for out, name in zip(dense[len(scored) + len(ranked) :], squared):
                out[rows] = dense[scored.index(name), rows] ** 2

        workers.map(fill, split_rows(lists.starts, _ROWS_PER_SHARD), "normalising")
        return Features.of_columns([*scored, *derived], dense)

    def reciprocal_rank_fusion(self, lists: NbestLists, kinds: Mapping[str, str]) -> Floats:
        """Features tie far too often for documents' names to decide, so equal ones share a rank."""
        totals, retrievers = np.zeros(len(lists.origins)), set(kinds.values()) - {ATTRIBUTE}
        shares_ranks = not (retrievers and are_retrievers(kinds))
        for kind, values in zip(kinds.values(), self.oriented(lists.features)):
            if kind != ATTRIBUTE or not retrievers:
                self._add_reciprocal_ranks(values, lists.starts, shares_ranks, totals)
        return totals

    def oriented(self, features: Features, rows: slice = slice(None)) -> Any:
        """Each score such that higher is better."""
        for name, values in zip(features.names, features.dense):
            yield -values[rows] if name in self.distances else values[rows]

    def check_names(self, lists: NbestLists, spare: Collection[str] = ()) -> None:
        names = lists.features.names
        if not names:
            raise InputError(f"{lists.source} has no numeric field to use as a score")
        options = {"--distances": self.distances, "--normalize": scalings_of(self.normalize)}
        for flag, asked in options.items():
            if unknown := sorted(set(asked) - {"", *names, *spare}):
                known = listed(names, 20)
                raise InputError(f"{flag} {listed(unknown)}: no such score among {known}")
        if twice := [x + end for x in names for end in (RRF, SQUARED) if x + end in names]:
            raise InputError(f"{lists.source} has a score {twice[0]} already; rename it")

    def warn_of_rising(self, names: Collection[str]) -> None:
        for name in sorted(set(names) - set(self.distances)):
            warn(f"{rising(name)}; if lower is better, name it in --distances")

    def _add_reciprocal_ranks(
        self, scores: Floats, starts: Ints, shares_ranks: bool, totals: Floats
    ) -> None:
        sorter = Sorter.empty(longest_row(starts))
        _add_reciprocal_ranks(scores, starts, float(self.rrf_k), shares_ranks, sorter, totals)


def with_attributes(lists: NbestLists, kinds: Mapping[str, str]) -> dict[str, str]:
    """Mark the fields whose values mostly tie. Their ranks would come from documents' names."""
    marked, starts = dict(kinds), lists.starts[: 2 + lists.starts.searchsorted(_ROWS_PER_SHARD)]
    for name, values in zip(kinds, lists.features.dense):
        if kinds[name] == "records" and are_retrievers(kinds):
            rows, bounds = top_rows(values, starts, len(values))
            steps = np.diff(values[rows])[np.diff(owners_of(bounds)) == 0]
            if 2 * np.count_nonzero(steps) < len(steps):
                marked[name] = ATTRIBUTE
    return marked


def score_of(feature: str) -> str:
    """The run or field that a feature is made from."""
    return feature.removesuffix(RRF if feature.endswith(RRF) else SQUARED)


def rising(source: str) -> str:
    return f"the scores of {source} rise down each list, but the highest is ranked first"


def are_retrievers(kinds: Mapping[str, str]) -> bool:
    found = set(kinds.values())
    return "svmlight" not in found and (len(kinds) <= _MOST_RETRIEVERS or "records" not in found)


def _part(starts: Ints, shard: slice) -> tuple[slice, Ints]:
    own = starts[shard.start : shard.stop + 1]
    return slice(own[0], own[-1]), own - own[0]


def _set_off_found(values: Floats, starts: Ints) -> None:
    """Where a retriever's hits all tie, as a lone one does, they get 1 and not the 0 of a miss."""
    all_tie = np.fmax.reduceat(values, starts[:-1]) == 0
    values += all_tie.repeat(np.diff(starts))
    np.copyto(values, 0.0, where=np.isnan(values))


@kernel
def _add_reciprocal_ranks(
    scores: Floats, starts: Ints, k: float, shares_ranks: bool, sorter: Sorter, totals: Floats
) -> None:
    for query in range(len(starts) - 1):
        first, end, rank = starts[query], starts[query + 1], 1
        for place in range(sort_highest(scores[first:end], end - first, sorter)):
            if not (shares_ranks and place and sorter.keys[place] == sorter.keys[place - 1]):
                rank = place + 1
            totals[first + sorter.items[place]] += 1 / (k + rank)
