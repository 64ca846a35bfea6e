"""From counts to feature values. Scores come in twos: of the source, then of the target."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hopefear.models.lm.kneser_ney import FIXED_DISCOUNTS, discounts_for
from hopefear.models.phrases.counting import (
    ORIENTATION_COLUMNS,
    PARTNERS,
    VOTES,
    AlignedCorpus,
    PairCounts,
)
from hopefear.models.phrases.settings import PhraseSettings
from hopefear.models.phrases.spans import Spans
from hopefear.models.rules import ORIENTATIONS
from hopefear.runtime.arrays import Floats, Int32Array, Ints, Singles

_Columns = Sequence[NDArray[Any]]

_MOST_DISCOUNTS = np.array([0.9, 1.9, 2.9])


class Totals(NamedTuple):
    """What scores need to know of the whole table."""

    pairs: int
    discounts: Floats  # for pairs seen once, twice and more often
    orientations: Floats  # (6,): probabilities

    @classmethod
    def of(cls, shards: Sequence[PairCounts]) -> Self:
        counts_of_counts = np.sum([shard.counts_of_counts for shard in shards], axis=0)
        orientations = np.sum([shard.all_orientations for shard in shards], axis=0) + 1
        shares = orientations / orientations[:ORIENTATIONS].sum()
        return cls(int(counts_of_counts.sum()), _discounts(counts_of_counts[1:5]), shares)


def _discounts(seen: Ints) -> Floats:
    discounts = discounts_for(seen)
    return (FIXED_DISCOUNTS if discounts is None else discounts)[1:].clip(max=_MOST_DISCOUNTS)


def score_pairs(
    corpus: AlignedCorpus, settings: PhraseSettings, totals: Totals, pairs: PairCounts
) -> tuple[Singles, Singles]:
    """Return the scores and the reordering scores of a shard's pairs."""
    of_source, of_target = _kneser_ney(corpus, totals, pairs)
    columns = [of_source, pairs.sources["weight"], of_target, pairs.targets["weight"]]
    for feature in settings.chosen_features:
        columns += _optional_scores(feature, corpus, pairs)
    scores = np.stack(columns, axis=1, dtype=np.float32)
    if not settings.reordering:
        return scores, np.empty((len(scores), 0), np.float32)
    return scores, _reordering(corpus, settings.reordering_prior, totals, pairs)


def _kneser_ney(corpus: AlignedCorpus, totals: Totals, pairs: PairCounts) -> _Columns:
    """Foster, Kuhn and Johnson (2006). With several alignments, a count is their mean."""
    votes = pairs.votes
    seen = corpus.occurrences(votes)
    shared = pairs.by_source.column(PARTNERS) / totals.pairs * pairs.by_target.column(PARTNERS)
    smoothed = votes * (1 + totals.discounts[np.minimum(seen, 3) - 1] * (shared - 1) / seen)
    return [np.log(smoothed / given.column(VOTES)) for given in (pairs.by_target, pairs.by_source)]


def _reordering(corpus: AlignedCorpus, prior: float, totals: Totals, pairs: PairCounts) -> Singles:
    if not prior:
        uniform = np.full(2 * ORIENTATIONS, 1 / ORIENTATIONS, np.float32)
        return np.log(_smoothed(pairs.orientations, uniform, 1.5 * corpus.alignments))
    # Chen, Foster and Kuhn (2013): a pair backs off to its phrases, and they to the whole table.
    votes = prior * corpus.alignments
    overall = totals.orientations.astype(np.float32)
    source = _smoothed(pairs.by_source.column(ORIENTATION_COLUMNS), overall, votes)
    target = _smoothed(pairs.by_target.column(ORIENTATION_COLUMNS), overall, votes)
    return np.log(_smoothed(pairs.orientations, (source + target) / np.float32(2), 2 * votes))


def _smoothed(orientations: Int32Array, prior: Singles, weight: float) -> Singles:
    votes = orientations.astype(np.float32)
    total = sum(votes[:, :ORIENTATIONS].T, np.full(len(votes), weight, np.float32))
    return np.asarray((votes + weight * prior) / total[:, None], np.float32)


def _optional_scores(feature: str, corpus: AlignedCorpus, pairs: PairCounts) -> _Columns:
    if feature == "counts":
        votes = pairs.votes
        seen = corpus.occurrences(votes)
        return seen == 1, seen == 2, np.log(votes / corpus.alignments)
    if feature == "frequencies":
        phrases = pairs.by_source, pairs.by_target
        return [np.log(phrase.column(VOTES) / corpus.alignments) for phrase in phrases]
    if feature == "templates":
        sources, targets, both = (tally.column(VOTES) for tally in pairs.templates or ())
        return np.log(both / targets), np.log(both / sources)
    if feature == "lexicon":
        return list(corpus.lexicon.model1(Spans.of(pairs.sources), Spans.of(pairs.targets)))
    if feature == "omissions":
        return [np.zeros(len(pairs.orientations))]
    if feature == "pieces":
        assert corpus.pieces is not None
        return [Spans.of(pairs.targets).total(corpus.pieces)]
    return pairs.sources[feature], pairs.targets[feature]  # unlinked words, or edges
