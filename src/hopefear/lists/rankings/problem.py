"""What there is to tune in judged runs, and the simple rankings that tuning must beat."""

from dataclasses import dataclass, field, replace

import numpy as np

from hopefear.errors import InputError, counted, listed, note, warn
from hopefear.lists.problem import Problem
from hopefear.lists.rankings.fusion import Fusion, are_retrievers, with_attributes
from hopefear.lists.rankings.judgements import Judged
from hopefear.lists.rankings.pool import RRF, RankingPool
from hopefear.metrics.ranking import RankingMetric, as_trec_eval_reads, values_of
from hopefear.runtime.arrays import Floats, Ints, longest_row
from hopefear.runtime.parallel import Workers
from hopefear.runtime.sorting import top_rows

# A score is taken for a distance if it does better upside down by so many standard errors.
_SURELY = 3.0
SHOWN = 10  # documents of a query, in the report
_DIRECTION = RankingMetric("ndcg", 10)


@dataclass(frozen=True, kw_only=True)
class RankingProblem(Problem):
    pool: RankingPool = field(kw_only=False)
    grades: Floats  # per row; NaN where there is no judgement
    fused: Ints  # each query's value under reciprocal rank fusion
    fused_top: tuple[Ints, Ints]  # its leading rows, and where each query's begin
    runs: dict[str, Ints] = field(default_factory=dict)  # values under each retriever alone

    @property
    def untuned(self) -> Ints:
        return self.fused

    @property
    def usual_weights(self) -> Floats:
        """Those of reciprocal rank fusion, if there are such. Otherwise all scores count alike."""
        pool = self.pool
        is_rank = np.array([name.endswith(RRF) for name in pool.features.names])
        if is_rank.any() or pool.is_normalised:
            return np.asarray(is_rank | ~is_rank.any(), np.float64)
        return np.asarray((pool.spreads > 0) / np.where(pool.spreads > 0, pool.spreads, 1))

    @property
    def singles(self) -> dict[str, Ints]:
        return self.runs

    @property
    def duplicates(self) -> int:
        return 0

    def rows_by_place(self) -> Ints:
        return np.empty((0, self.pool.sentences), np.int64)


def ranking_problem(
    judged: Judged, metric: RankingMetric, fusion: Fusion, may_turn: bool, workers: Workers
) -> tuple[RankingProblem, Fusion]:
    """If it `may_turn`, the fusion that is returned has any further distances that were found."""
    lists, starts = judged.lists, judged.lists.starts
    fusion.check_names(lists)
    kinds = with_attributes(lists, judged.kinds)
    _check_coverage(judged)
    shares, measure = judged.shares(metric), metric.measure(longest_row(starts))
    runs = {}
    if are_retrievers(kinds):
        fusion = _with_distances(judged, fusion) if may_turn else fusion
        fusion.warn_of_rising(judged.rising & kinds.keys())
        for name, scores in zip(kinds, fusion.oriented(lists.features)):
            runs[name] = values_of(as_trec_eval_reads(scores), shares, starts, measure)
    features = fusion.features(lists, kinds, workers)
    if not features.names:
        raise InputError(f"the scores of {lists.source} mostly tie; tune with --fusion scores")
    ranks = [x for name, x in zip(features.names, features.dense) if name.endswith(RRF)]
    has_ranks = ranks and fusion.fusion != "scores"
    totals = np.asarray(sum(ranks) if has_ranks else fusion.reciprocal_rank_fusion(lists, kinds))
    fused, top = values_of(totals, shares, starts, measure), top_rows(totals, starts, SHOWN)
    pool = RankingPool.of(features, starts, shares, measure)
    requests = dict(request.rpartition("=")[::2] for request in fusion.normalize)
    is_normalised = fusion.fusion == "ranks" or ("" in requests and "none" not in requests.values())
    pool = replace(pool, fuses=are_retrievers(kinds), is_normalised=is_normalised)
    lists = replace(lists, features=features)
    parts = pool, metric.label, metric.signature, lists
    return RankingProblem(
        *parts, grades=judged.grades, fused=fused, fused_top=top, runs=runs
    ), fusion


def _check_coverage(judged: Judged) -> None:
    lists, is_judged = judged.lists, ~np.isnan(judged.grades)
    if not is_judged.any():
        raise InputError(judged.mismatch(lists.source))
    present = set(lists.ids)
    if absent := [key for key in judged.qrels.numbers if key not in present]:
        count = counted(len(absent), "judged query")
        note(f"{judged.qrels.source}: {count} in no run, and left out: {listed(absent)}")
    for name, scores in zip(lists.features.names, lists.features.dense):
        found = ~np.isnan(scores)
        has_query = np.logical_or.reduceat(found, lists.starts[:-1])
        if lacking := [lists.ids[at] for at in np.flatnonzero(~has_query).tolist()]:
            warn(
                f"{name} has nothing for {len(lacking):,} of the {counted(len(has_query), 'query')}"
                f" ({listed(lacking)}), so it counts as having found nothing there"
            )
        if found.any() and not (found & is_judged).any():
            warn(judged.mismatch(name, int(found.argmax())))


def _with_distances(judged: Judged, fusion: Fusion) -> Fusion:
    """Scores for which lower is better show it plainly, at the two ends of their lists."""
    lists, distances = judged.lists, list(fusion.distances)
    shares, measure = judged.shares(_DIRECTION), _DIRECTION.measure(longest_row(lists.starts))
    for name, scores in zip(lists.features.names, lists.features.dense):
        up, down = (values_of(x, shares, lists.starts, measure) / 1.0 for x in (scores, -scores))
        lead = down - up
        is_sure = len(lead) > 5 and lead.mean() > _SURELY * lead.std(ddof=1) / np.sqrt(len(lead))
        if is_sure and name not in distances:
            note(f"{name} ranks far better from its lowest score up, so it is taken for a distance")
            distances.append(name)
    return replace(fusion, distances=distances)
