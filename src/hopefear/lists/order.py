"""Numbers that come without ids: which candidate each belongs to."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from hopefear.errors import InputError, listed, warn
from hopefear.lists.arrays import is_per_list, table_of
from hopefear.lists.candidates import Candidates
from hopefear.lists.lists import id_order
from hopefear.runtime.arrays import Floats, Ints

_SAMPLE = 20_000  # candidates
_MOST_TO_SORT = 500_000
_CONFIRMS, _REFUTES = 3, 4  # standard deviations


def sentence_order(candidates: Candidates) -> Ints:
    """The order of the references and of `rerank`, or that of the user's own mapping."""
    ids = candidates.ids
    return np.arange(len(ids)) if candidates.kind == "texts" else id_order(ids)


def per_candidate(label: str, values: Any, candidates: Candidates, lenient: bool = False) -> Floats:
    """Return (candidates, values), in the order read.

    `values` has a row per candidate as read, an array per sentence, or maps ids to such arrays.
    """
    sizes, order = np.bincount(candidates.sentences), np.arange(len(candidates.ids))
    if isinstance(values, Mapping):
        values = _by_id(label, values, candidates.ids, sizes, lenient)
    else:
        order = _order_of_arrays(label, values, candidates, sizes)
    table = table_of(label, values, sizes[order].tolist(), lenient)
    if not is_per_list(values, sizes[order].tolist()):
        check_order(label, table[:, 0], candidates)
        return table
    placed = np.empty_like(table)
    placed[_by_sentence(candidates, order)] = table
    return placed


def _by_id(
    label: str, arrays: Mapping[Any, Any], ids: Sequence[str], sizes: Ints, lenient: bool
) -> list[Any]:
    by_id = {str(key): values for key, values in arrays.items() if values is not None}
    lacking = {key: at for at, key in enumerate(ids) if key not in by_id}
    if lacking and (not lenient or len(lacking) == len(ids)):
        remedy = "add them, or pass missing='worst'"
        raise InputError(f"{label} has no scores for id {listed(lacking)}; {remedy}")
    width = np.shape(next(iter(by_id.values())))[1:] if lacking else ()
    by_id |= {key: np.full((sizes[at], *width), np.nan) for key, at in lacking.items()}
    return [by_id[key] for key in ids]


def _order_of_arrays(label: str, values: Any, candidates: Candidates, sizes: Ints) -> Ints:
    """Arrays go by the ids, as lines of references do, unless their sizes say otherwise."""
    stored, order = np.arange(len(sizes)), sentence_order(candidates)
    if (order == stored).all() or not is_per_list(values, sizes.tolist()):
        return order
    if not is_per_list(values, sizes[order].tolist()):
        return stored
    if int(candidates.ids[order[-1]]) - int(candidates.ids[order[0]]) >= len(order):
        raise InputError(
            f"the ids of {candidates.source} are neither in order nor line numbers, so the order "
            f"of the arrays of {label} is unclear; pass a mapping from ids to arrays"
        )
    return order


def _by_sentence(candidates: Candidates, order: Ints) -> Ints:
    return np.argsort(np.argsort(order)[candidates.sentences], kind="stable")


def check_order(source: str, values: Floats, candidates: Candidates, warns: bool = False) -> None:
    """Refuse scores that clearly follow another order than the candidates were read in.

    The other order is sentence by sentence; or for lists that are stored so, rank by rank.
    """
    if candidates.kind == "texts" or len(candidates.ids) == 1:
        return
    order = sentence_order(candidates)
    steps = np.diff(np.argsort(order)[candidates.sentences])
    is_in_order = np.count_nonzero(steps < 0) < max(len(candidates.file_sizes), 1)
    if is_in_order and len(values) > _MOST_TO_SORT:
        return
    rows = _by_sentence(candidates, order)
    other = np.argsort(candidates.ranks, kind="stable") if is_in_order else rows
    moved = np.empty_like(values)
    moved[other] = values
    rows = rows[:_SAMPLE]
    lists, sizes = candidates.sentences[rows], candidates.texts.sizes[rows]
    as_read, otherwise = (_OrderEvidence.of(each[rows], lists, sizes) for each in (values, moved))
    if as_read.beats(otherwise, _CONFIRMS):
        return
    if is_in_order:
        # Scores that depend on the rank alone would seem to jump between lists.
        otherwise = otherwise._replace(jumps=0.0)
    stored, theirs = "is not stored sentence by sentence in the order of its ids", "are"
    if is_in_order:
        stored, theirs = "is stored sentence by sentence", "go rank by rank"
    remedy = "follow the order of `hopefear export`, or give each score its id, as in `id score`"
    if otherwise.beats(as_read, _REFUTES):
        raise InputError(
            f"{source} seems to be in another order: {candidates.source} {stored}, but these "
            f"scores {theirs}; {remedy}"
        )
    if warns and not is_in_order:
        warn(f"{source} has no ids and {candidates.source} {stored}, so its scores must {remedy}")


class _OrderEvidence(NamedTuple):
    """Signs that scores are in the right order. The first two are z-scores."""

    lengths: float  # they correlate with the texts' lengths
    jumps: float  # they differ more from one list to the next than within one
    step: float  # by how much they differ within one

    @classmethod
    def of(cls, values: Floats, lists: Ints, sizes: Ints) -> Self:
        is_boundary, ranks = np.diff(lists) != 0, _ranks(np.nan_to_num(values))
        if is_boundary.all() or not is_boundary.any():
            return cls(0.0, 0.0, 0.0)
        steps = np.abs(np.diff(ranks))
        lengths = abs(_correlation(ranks, _ranks(sizes))) * np.sqrt(is_boundary.sum())
        jumps = _correlation(steps, is_boundary) * np.sqrt(len(steps))
        within = steps[~is_boundary].mean()
        is_usual = 2 * np.count_nonzero(steps[is_boundary] > within) > is_boundary.sum()
        return cls(lengths, jumps * is_usual, within)

    def beats(self, other: "_OrderEvidence", margin: float) -> bool:
        by_jumps = self.jumps > margin and self.step < 0.8 * other.step
        return by_jumps or self.lengths > max(margin, 2 * other.lengths)


def _ranks(values: Any) -> Any:
    return np.searchsorted(np.sort(values), values)


def _correlation(one: Any, other: Any) -> float:
    varies = one.min() != one.max() and other.min() != other.max()
    return float(np.corrcoef(one, other)[0, 1]) if varies else 0.0
