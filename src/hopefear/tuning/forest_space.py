"""Forests as a space for MERT to search."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from hopefear.learners.envelope import Envelope
from hopefear.lists.features import Features
from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import Scorer
from hopefear.runtime.arrays import Floats, Int32Array, Ints, owners_of, starts_of
from hopefear.runtime.hashing import hash_rows
from hopefear.runtime.parallel import Workers
from hopefear.search.envelopes import Envelopes
from hopefear.search.forest import EDGE, LEFT, NO_TAIL, NODE, RULE, START, Forest
from hopefear.search.pruning import edges_near_best, joined, subforest
from hopefear.search.speller import Speller
from hopefear.text.vocabulary import Sentences


class Yields:
    """The metric's statistics for what derivations yield, each counted once. Threads share it."""

    def __init__(self, metric: Metric, speller: Speller) -> None:
        self.metric, self._speller, self._lock = metric, speller, threading.Lock()
        self._rows: dict[int, int] = {}
        self._table: Int32Array = np.empty((0, 0), np.int32)

    def statistics(self, words: Sentences, sentences: Ints) -> Int32Array:
        """`sentences` are in order."""
        numbered = np.insert(words.words, words.starts[:-1], sentences)
        keys = hash_rows(numbered, words.starts + np.arange(len(words.starts))).tolist()
        with self._lock:
            known = len(self._rows)
            rows = np.array([self._rows.setdefault(key, len(self._rows)) for key in keys])
            numbers, firsts = np.unique(rows, return_index=True)
            if len(new := firsts[numbers >= known]):
                self._store(known, self._count(words.select(new), sentences[new]))
            return self._table.take(rows, axis=0)

    def _count(self, words: Sentences, sentences: Ints) -> Int32Array:
        distinct, sizes = np.unique(sentences, return_counts=True)
        metric = replace(self.metric, references=[x.take(distinct) for x in self.metric.references])
        return metric.statistics(self._speller.text(words, sentences), starts_of(sizes), Workers(1))

    def _store(self, first: int, rows: Int32Array) -> None:
        if first + len(rows) > len(self._table):
            self._table = np.resize(self._table, (2 * (first + len(rows)), rows.shape[1]))
        self._table[first : first + len(rows)] = rows


@dataclass
class ForestSpace:
    """One forest for all sentences, whose goals are its last nodes. Features are the edges'."""

    forest: Forest
    features: Features
    sentences: int
    yields: Yields
    scorer: Scorer

    def __post_init__(self) -> None:
        self._envelopes = Envelopes()

    @classmethod
    def of(
        cls, rounds: Sequence[Sequence[Forest]], features: Features, yields: Yields, scorer: Scorer
    ) -> Self:
        """Each round has a forest per sentence, and `features` are those of their edges in turn."""
        forests, sentences = chain(*rounds), len(rounds[0])
        bare = [x._replace(stateful=x.stateful[:, :0], local=x.local[:, :0]) for x in forests]
        forest, goals = joined([*bare, _choices(sentences, len(rounds))])
        forest.edges["left"][-len(bare) :] = goals[:-1].reshape(len(rounds), sentences).T.ravel()
        columns = np.pad(features.dense, ((0, 0), (0, len(bare))))
        return cls(forest, Features.of_columns(features.names, columns), sentences, yields, scorer)

    def gain(self, weights: Floats) -> float:
        statistics = self.envelope(weights, np.zeros_like(weights)).statistics
        return self.scorer.gain(statistics.sum(axis=0, dtype=np.float64))

    def envelope(self, weights: Floats, direction: Floats, reach: float = np.inf) -> Envelope:
        lines = self.features.scores(weights), self.features.scores(direction)
        lefts, starts, found = self._envelopes(self.forest, self.sentences, *lines, reach)
        statistics = self.yields.statistics(found.words, owners_of(starts))
        return Envelope(lefts, np.arange(len(lefts)), statistics, float(reach))

    def near(self, weights: Floats, margin: float) -> Self:
        kept = edges_near_best(self.forest, self.features.scores(weights), self.sentences, margin)
        features = self.features.take(np.flatnonzero(kept))
        return replace(self, forest=subforest(self.forest, kept), features=features)

    def copy(self) -> Self:
        return replace(self)


def _choices(sentences: int, rounds: int) -> Forest:
    """A node for each sentence, with an edge for each round. The tails are yet to be set."""
    nodes, edges = np.zeros(sentences, NODE), np.zeros(sentences * rounds, EDGE)
    nodes["first"] = np.arange(sentences) * rounds
    nodes["last"], edges["left"], edges["right"] = nodes["first"] + rounds, NO_TAIL, NO_TAIL
    rules, symbols = np.array([(0, 1, START)], RULE), np.array([LEFT], np.int32)
    return Forest(nodes, edges, np.empty((len(edges), 0)), rules, np.empty((1, 0)), symbols)
