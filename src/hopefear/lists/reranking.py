"""The candidates that `rerank` and `export` list."""

from typing import Any, NamedTuple

import numpy as np

from hopefear.errors import InputError, listed, warn
from hopefear.lists.candidates import Candidates
from hopefear.lists.columns import records_at
from hopefear.lists.derived import consensus_requests, inputs_of, name_of
from hopefear.lists.listing import Listing
from hopefear.lists.lists import NbestLists, best_rows
from hopefear.lists.loading import lists_and_rows
from hopefear.lists.missing import absent_scores
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.settings import check_required
from hopefear.lists.weights import Weights, check_weights_fit, match_names, unused_weights
from hopefear.runtime.arrays import Floats, Ints, owners_of
from hopefear.runtime.parallel import Workers


def consensus_alone(requests: list[str]) -> Weights:
    """The weights of plain MBR, or of a vote. What the consensus is made from weighs 0."""
    chosen = [each.name for each in consensus_requests(requests)]
    inputs = inputs_of(requests)
    if len(chosen) != 1 or not {*chosen, *inputs}.issuperset(map(name_of, requests)):
        raise InputError("give --weights, or --add consensus to choose by that one feature")
    by_name = dict.fromkeys(inputs, 0.0) | {chosen[0]: 1.0}
    return Weights(by_name, settings={"requires": chosen})


class Ranking(NamedTuple):
    """Candidates in the order to list them."""

    sentences: Ints
    origins: Ints  # among the candidates as they were read
    rows: Ints  # of the lists, or -1 for one that was set aside


def list_best(
    pooled: Candidates,
    reading: ReaderOptions,
    top: int | None,
    workers: Workers,
    layout: str | None = None,
) -> Listing:
    """List each sentence's winner, or with `top`, its best few with their places and totals."""
    # Repeats cannot change a winner, and finding them pays only if features are to be derived.
    distinct = bool(top or reading.add or reading.normalize)
    lists, rows = lists_and_rows(pooled, reading, workers, distinct)
    del pooled  # its features are a second copy
    totals = _totals(lists, reading)
    if top is None:
        best = best_rows(totals, lists.starts)
        ranking = Ranking(np.arange(len(best)), lists.origins[best], best)
    else:
        ranking = _top(lists, totals, np.flatnonzero(rows < 0), top)
    shown = _totals_at(totals, ranking.rows)

    def details() -> list[dict[str, Any]]:
        records = _records(lists, ranking.origins, ranking.rows)
        ranks = (lists.pooled.ranks[ranking.origins] + 1).tolist()
        records = [{"rank": rank} | record for rank, record in zip(ranks, records)]
        if top is None:
            return records
        places = (_places(ranking.sentences) + 1).tolist()
        return [opened_by(x, place=at, total=y) for x, at, y in zip(records, places, shown)]

    ids = [lists.ids[sentence] for sentence in ranking.sentences.tolist()]
    has_line_numbers = not lists.pooled.are_records
    texts = lists.pooled.texts.take(ranking.origins)
    layout = layout or ("jsonl" if top else reading.output)
    return Listing(texts, ids, details, has_line_numbers, layout, shown)


def _totals(lists: NbestLists, reading: ReaderOptions) -> Floats:
    """Each row's model score, once the weights are known to fit."""
    assert reading.weights is not None
    weights, features = match_names(reading.weights, lists.features)
    check_required(weights, features.names, lists.source)
    if "requires" not in weights.settings:
        check_weights_fit(weights, features, lists.source)
        if not reading.lenient and (absent := absent_scores(weights, features, lists, reading)):
            raise InputError(
                f"{lists.source} has no feature {listed(absent)}, which {weights.source} weighs; "
                f"give it as --feature {absent[0]}=FILE, or pass --missing worst to rank without it"
            )
    if len(features.dense) == len(features.names) and (unused := unused_weights(weights, features)):
        warn(f"the weight of {listed(unused)} is unused: {lists.source} has no such feature")
    return features.scores(weights.vector(features.names))


def _top(lists: NbestLists, totals: Floats, set_aside: Ints, top: int) -> Ranking:
    """Candidates that were set aside for a missing score come last, unless they have no text."""
    sentences, origins, rows = owners_of(lists.starts), lists.origins, np.arange(len(totals))
    if len(set_aside):
        pooled, set_aside = lists.pooled, np.setdiff1d(set_aside, lists.pooled.failed)
        sentence_of = np.empty(len(pooled.ids), np.int64)
        sentence_of[pooled.sentences[origins]] = sentences
        sentences = np.append(sentences, sentence_of[pooled.sentences[set_aside]])
        origins, rows = np.append(origins, set_aside), np.append(rows, np.full(len(set_aside), -1))
        totals = np.append(totals, np.full(len(set_aside), -np.inf))
    # The sort is stable, so ties keep the order of the lists.
    order = np.lexsort((-totals, sentences))
    order = order[_places(sentences[order]) < top]
    return Ranking(sentences[order], origins[order], rows[order])


def _places(sorted_sentences: Ints) -> Ints:
    return np.arange(len(sorted_sentences)) - sorted_sentences.searchsorted(sorted_sentences)


def _totals_at(totals: Floats, rows: Ints) -> list[float | None]:
    return [None if row < 0 else total for row, total in zip(rows.tolist(), totals[rows].tolist())]


def _records(lists: NbestLists, origins: Ints, rows: Ints) -> list[dict[str, Any]]:
    """A candidate that was set aside has its fields, but no features."""
    records = records_at(lists.pooled.fields, origins)
    scores = lists.scores_by_name(np.maximum(rows, 0))
    return [x if row < 0 else x | y for x, y, row in zip(records, scores, rows.tolist())]


def opened_by(record: dict[str, Any], **ours: Any) -> dict[str, Any]:
    return ours | {f"input.{name}" if name in ours else name: x for name, x in record.items()}


def list_candidates(pooled: Candidates, layout: str) -> Listing:
    def details() -> list[dict[str, Any]]:
        """A scorer may need other fields, such as the prompt."""
        columns = {**pooled.fields, "rank": (pooled.ranks + 1).tolist()}
        return records_at(columns, np.arange(len(pooled.texts)))

    return Listing(pooled.texts, _ids_as_read(pooled), details, layout=layout)


def list_features(
    pooled: Candidates, reading: ReaderOptions, layout: str, workers: Workers
) -> Listing:
    """As `list_candidates`, with the features that tuning sees, and totals if there are weights."""
    lists, rows = lists_and_rows(pooled, reading, workers)
    totals = _totals_at(_totals(lists, reading), rows) if reading.weights else []

    def details() -> list[dict[str, Any]]:
        records = _records(lists, np.arange(len(rows)), rows)
        ranks = (lists.pooled.ranks + 1).tolist()
        records = [{"rank": rank} | record for rank, record in zip(ranks, records)]
        return [opened_by(x, total=y) for x, y in zip(records, totals)] if totals else records

    return Listing(pooled.texts, _ids_as_read(pooled), details, layout=layout, totals=totals)


def _ids_as_read(pooled: Candidates) -> list[str]:
    return [pooled.ids[sentence] for sentence in pooled.sentences.tolist()]
