"""K-best lists of training sentences, with all that learning needs and no text."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hopefear.metrics.metric import Metric
from hopefear.models.rule_table import RuleTable
from hopefear.models.sparse_templates import FAMILIES, Templates
from hopefear.models.sparse_weights import SLOT, SparseFeatures
from hopefear.runtime.arrays import (
    Floats,
    Int32Array,
    Ints,
    Singles,
    owners_of,
    starts_of,
)
from hopefear.runtime.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.search.derivations import Derivations
from hopefear.search.source import Sources, cut_into_shards
from hopefear.search.sparse_parts import (
    ROW,
    SENTENCE,
    SPAN_START,
    Parts,
    applied_in,
    take_apart,
    without_shared,
)
from hopefear.text.vocabulary import Sentences
from hopefear.training.folds import Fold


class Lists(NamedTuple):
    """Sentence s owns candidates starts[s]:starts[s + 1]."""

    starts: Ints
    scores: Singles  # of the dense features, less that of each list's first candidate
    dense: Singles  # (candidates, features), likewise, if their weights are to be learnt too
    statistics: Int32Array
    derivations: Sentences  # each candidate's parts, but for those that its whole list has
    parts: Parts
    sparse: SparseFeatures  # has the parts' words, and the templates

    @classmethod
    def of(
        cls,
        starts: Ints,
        scores: Floats,
        values: Floats,
        statistics: Int32Array,
        taken_apart: tuple[Parts, Sentences],
        sparse: SparseFeatures,
    ) -> "Lists":
        parts, derivations = taken_apart
        firsts = starts[owners_of(starts)]
        base, dense = ((x - x[firsts]).astype(np.float32) for x in (scores, values))
        own = without_shared(parts, derivations, starts)
        unweighted = sparse._replace(slots=np.zeros(1, SLOT))
        return cls(starts, base, dense, statistics, own, parts, unweighted)


@dataclass(frozen=True)
class Lister:
    like: Decoding  # has the search options, and the dense and sparse weights
    templates: Templates
    metric: Metric
    size: int
    alpha: float  # scores are scaled as if the dense weights had this size

    def __call__(self, fold: Fold) -> list[Lists]:
        model = fold.model.with_sparse(self.like.model.sparse)
        decoding, lines = replace(self.like, model=model), fold.pairs.source
        batches = cut_into_shards(lines, may_grow=fold.model.kind == "phrase")
        if fold.rows is not None:
            batches = [slice(row, row + 1) for row in range(len(lines))]
        return [self._of_batch(decoding, fold.part(rows)) for rows in batches]

    def _of_batch(self, decoding: Decoding, batch: Fold) -> Lists:
        model, lists, rules = decoding.model, [], []
        sources = Sources.of(model, batch.pairs.source, decoding.search)
        sources = replace(sources, left_out=None if batch.rows is None else int(batch.rows[0]))
        for sentence, (_, forest, found) in enumerate(decoding.best(sources, self.size)):
            lists.append(found)
            rules.append(applied_in(forest, found.edges, sentence))
        words, _, raw = Derivations.joined(lists)
        starts = starts_of([len(each.raw) for each in lists])
        texts = sources.speller.text(words, owners_of(starts))
        metric = replace(self.metric, references=[batch.pairs.target])
        statistics = metric.statistics(texts, starts, Workers(1))
        applied, counts = map(np.concatenate, zip(*rules))
        sentences = Sentences(sources.positions["word"].copy(), sources.starts)
        sides_of = partial(_sides_of, sources, sources.rules)
        parts = take_apart(sentences, applied, starts_of(counts), sides_of, model.kind == "phrase")
        weights = decoding.weights * ~np.isin(model.layout.names, FAMILIES)
        scores = (model.layout.values(raw) * weights).sum(1) * (self.alpha / decoding.weight_norm)
        sparse = model.sparse_features._replace(templates=self.templates)
        return Lists.of(starts, scores, raw[:, :0], statistics, parts, sparse)


def _sides_of(
    sources: Sources, rules: RuleTable, applied: Int32Array
) -> tuple[Sentences, Sentences]:
    """A copy or a fixed span has the target that the source gives it, and no links."""
    rows = applied[:, ROW].astype(np.int64)
    is_rule = rows >= 0
    given = sources.positions[
        (sources.starts[applied[:, SENTENCE]] + applied[:, SPAN_START])[~is_rule]
    ]
    copies = Sentences.of(
        [sources.given[a:b].tolist() for a, b in zip(given["first"], given["last"])]
    )
    no_links = Sentences.of([[]] * len(given))
    order = np.argsort(np.argsort(~is_rule, kind="stable"))
    sides = (rules.targets, copies), (rules.links, no_links)
    targets, links = (
        Sentences.joined([x.select(rows[is_rule]), y]).select(order) for x, y in sides
    )
    return targets, links
