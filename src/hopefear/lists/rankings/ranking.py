"""The documents that `rerank` lists for each query."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hopefear.errors import InputError, listed
from hopefear.lists.columns import records_at
from hopefear.lists.listing import Listing, RankedListing
from hopefear.lists.rankings.fusion import Fusion, score_of
from hopefear.lists.rankings.hits import Table
from hopefear.lists.rankings.pool import RRF, SQUARED
from hopefear.lists.rankings.sources import Reader
from hopefear.lists.reranking import opened_by
from hopefear.lists.weights import Weights
from hopefear.runtime.arrays import owners_of, places_in_rows
from hopefear.runtime.sorting import top_rows


def scores_named(weights: Weights | None) -> list[str]:
    """The runs or fields that these weights are for."""
    return list(dict.fromkeys(map(score_of, weights or ())))


def list_rankings(
    given: Any, reader: Reader, fusion: Fusion, top: int | None, layout: str | None
) -> Listing:
    """Without weights, the runs are joined by reciprocal rank fusion."""
    table, weights = Table(), reader.reading.weights
    source = replace(reader, keeps=lambda name: True).join(given, table, scores_named(weights))
    if not table.numbers:
        return RankedListing([], [], list, layout="jsonl")
    lists = table.into_lists(source)
    fusion.check_names(lists, scores_named(weights))
    if weights is None:
        weights = Weights({name + RRF: 1.0 for name in table.kinds})
    if "requires" not in weights.settings and min(weights.values()) >= 0:
        fusion.warn_of_rising(table.rising)
    used = [name for name, weight in weights.items() if weight]
    by_rank = [name.endswith(RRF) for name in used]
    needed = "scores" if not any(by_rank) else "ranks" if all(by_rank) else "both"
    # Whether a run had scores is checked against what it was tuned with.
    has_squares = any(name.endswith(SQUARED) for name in used)
    needed = "both" if needed == "scores" and (fusion.fusion == "both" or has_squares) else needed
    features = replace(fusion, fusion=needed).features(lists, table.kinds, reader.workers)
    check_fit(weights, features.names, table.kinds, source, reader)
    totals = features.scores(weights.vector(features.names))
    rows, starts = top_rows(totals, lists.starts, top or len(totals))
    ids = [lists.ids[query] for query in owners_of(starts).tolist()]
    documents = list(lists.pooled.texts.take(lists.origins[rows]))
    shown, (query, document) = totals[rows].tolist(), table.roles

    def details() -> list[dict[str, Any]]:
        """A score that its retriever did not give is None."""
        records = records_at(lists.pooled.fields, lists.origins[rows])
        places = (places_in_rows(starts) + 1).tolist()
        scores = lists.features.dense[:, rows].T.tolist()
        for record, key, name, values in zip(records, ids, documents, scores):
            record |= {} if reader.reading.is_one_list else {query: key}
            record |= {document: name}
            record |= {x: y if y == y else None for x, y in zip(table.kinds, values)}
        return [opened_by(x, place=at, total=y) for x, at, y in zip(records, places, shown)]

    usual = "jsonl" if "records" in table.kinds.values() else "trec"
    return RankedListing(documents, ids, details, layout=layout or usual, totals=shown)


def check_fit(
    weights: Weights, features: Any, kinds: Mapping[str, str], source: str, reader: Reader
) -> None:
    """Every run needs a weight, and every weight its run. SVMlight leaves out zeros."""
    named, found = scores_named(weights), set(kinds.values())
    if "svmlight" in found and not set(named).isdisjoint(kinds):
        return
    has = f"{source} has {listed(kinds, 20) or 'no scores'}"
    was_chosen = "fields" in weights.settings or (
        "requires" in weights.settings and found == {"records"}
    )
    if (unweighted := [name for name in kinds if name not in named]) and not was_chosen:
        raise InputError(
            f"there is no weight for {listed(unweighted)} in {weights.source}, only for "
            f"{listed(named, 20)}; name the runs as in tuning, or add the weight (0 ignores a run)"
        )
    lacking = [name for name, weight in weights.items() if weight and name not in features]
    for name in lacking:
        if name in kinds:
            raise InputError(f"the scores of {name} have a weight; give ids with scores")
        if name.endswith(SQUARED) and score_of(name) in features:
            raise InputError(f"{name} is the square of a min-max score; pass --normalize min-max")
    # One query's records show no sign of a retriever that found nothing.
    may_lack = reader.reading.is_one_list and not found.isdisjoint(["records", "named runs"])
    if lacking and not ((may_lack or reader.reading.lenient) and set(named) & kinds.keys()):
        absent = listed(dict.fromkeys(map(score_of, lacking)))
        raise InputError(
            f"{absent} is missing: {has}; give it, even if it is empty, or pass --missing min to "
            "rank without it"
        )
