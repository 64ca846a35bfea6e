"""The forests of every round so far, for learners that look beyond n-best lists."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from hopefear.lists.candidates import Candidates
from hopefear.lists.features import Features
from hopefear.lists.pool import Pool
from hopefear.lists.weights import Weights
from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import BLEU, BLEU_ORDER, MATCHES, Scorer
from hopefear.models.layout import RawWeights
from hopefear.runtime.arrays import Floats, Hashes, owners_of, split_rows, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.search.derivations import Derivations
from hopefear.search.forest import Forest
from hopefear.search.kbest import KBest
from hopefear.search.linear_bleu import ngram_keys, with_gains
from hopefear.search.source import Sources
from hopefear.search.speller import Speller
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Vocabulary, split_tokens
from hopefear.tuning.forest_space import ForestSpace, Yields

# What a word that matches in every order is worth, in units of the weights' size: two hopes of
# unlike daring, and two fears.
_DARING = (0.4, 2.0, -0.4, -2.0)
_FEW_BEST, _SENTENCES_PER_SHARD = 5, 50
_USUAL_PRECISIONS = np.array([0.65, 0.4, 0.25, 0.15])


class ForestPool:
    def __init__(self, shards: Sequence[Sources], workers: Workers) -> None:
        spellers, self._workers = [each.speller for each in shards], workers
        extra, moves = Vocabulary.merging([each.extra for each in spellers])
        lines = Texts.joined([each.lines.compacted() for each in spellers])
        masked = [line for each in spellers for line in each.masked]
        self._speller = Speller(spellers[0].model, extra, lines, masked)
        self._moves = [move for move, shard in zip(moves, shards) for _ in range(len(shard))]
        self._layout = self._speller.model.layout
        self._rounds: list[Sequence[Forest]] = []
        self._yields: Yields | None = None
        self._ngrams: list[Hashes] = []

    def add(self, forests: Sequence[Forest]) -> None:
        known = len(self._speller.model.target_vocabulary)
        for forest, move in zip(forests, self._moves):
            # Each shard numbered its unknown words for itself.
            outside = forest.symbols >= known
            forest.symbols[outside] = known + move[forest.symbols[outside] - known]
        self._rounds.append(forests)

    def space(self, names: Sequence[str], metric: Metric, scorer: Scorer) -> ForestSpace:
        self._yields = self._yields or Yields(metric, self._speller)
        raws = (np.hstack([x.local[x.edges["rule"]], x.stateful]) for x in chain(*self._rounds))
        columns = np.concatenate([self._columns(raw, names, offsets=False) for raw in raws], axis=1)
        features = Features.of_columns(names, columns)
        return ForestSpace.of(self._rounds, features, self._yields, scorer)

    def hopes_and_fears(self, pool: Pool, metric: Metric, weights: Weights) -> Candidates:
        """The few best under the model plus and minus linear BLEU, in the latest forests."""
        self._ngrams = self._ngrams or self._reference_ngrams(metric)
        vector = self._layout.vector(weights)
        thetas = _thetas(pool, pool.vector(weights)) * (self._layout.size(vector) or 1.0)
        task = partial(self._decode, self._layout.raw_weights(vector), thetas)
        shards = split_rows(np.arange(pool.sentences + 1), _SENTENCES_PER_SHARD)
        found = list(chain(*self._workers.map(task, shards, "hope and fear")))
        words, _, raw = Derivations.joined(found)
        sentences = owners_of(starts_of([len(x.raw) for x in found]))
        names = pool.features.names
        features = Features.of_columns(names, self._columns(raw, names, offsets=True))
        ids = list(map(str, range(pool.sentences)))
        texts = self._speller.text(words, sentences)
        return Candidates("the model", ids, sentences, texts, features, np.full(len(raw), np.nan))

    def _decode(self, weights: RawWeights, thetas: Floats, shard: slice) -> list[Derivations]:
        k_best, found = KBest(), []
        for forest, ngrams in zip(self._rounds[-1][shard], self._ngrams[shard]):
            scores = forest.edge_scores(weights)
            tilted = (with_gains(forest, scores, ngrams, daring * thetas) for daring in _DARING)
            found.append(Derivations.joined([k_best(forest, x, _FEW_BEST, True) for x in tilted]))
        return found

    def _columns(self, raw: Floats, names: Sequence[str], offsets: bool) -> Floats:
        values = self._layout.values(raw) - (0 if offsets else self._layout.values(0 * raw[:1]))
        return values.T[list(map(self._layout.names.index, names))]

    def _reference_ngrams(self, metric: Metric) -> list[Hashes]:
        model, lines = self._speller.model, self._speller.lines
        encoded = list(map(self._speller.encoded, metric.references))
        tokens, starts = split_tokens(Texts.joined(encoded))
        vocabulary, _ = Vocabulary.merging([model.target_vocabulary, self._speller.extra])
        references = np.split(vocabulary.find(tokens), starts[1:-1])
        return [ngram_keys(references[at :: len(lines)]) for at in range(len(lines))]


def _thetas(pool: Pool, weights: Floats) -> Floats:
    """The slopes of log BLEU in length and in each order's matches, scaled to sum to 1."""
    precisions = _USUAL_PRECISIONS
    if pool.scorer.kind == BLEU:
        matches, ngrams = pool.totals(pool.choose(weights))[MATCHES:].reshape(2, BLEU_ORDER)
        precisions = (matches + 1) / (ngrams + 2)
    slopes: Floats = np.append(-1, 1 / (BLEU_ORDER * precisions))
    return slopes / float(slopes.sum())
