"""Training pairs in small batches, each with a model that has not seen it and its gold forests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hopefear.arrays import Ints
from hopefear.models.grammar.extraction import extract_leaving_out
from hopefear.models.grammar.settings import GrammarSettings
from hopefear.models.model import Model
from hopefear.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.search.forced import Gold, force
from hopefear.search.source import Sources
from hopefear.text.parallel_corpus import ParallelText
from hopefear.text.vocabulary import Sentences

BATCH = 16


@dataclass(frozen=True)
class Fold:
    model: Model
    pairs: ParallelText
    rows: Ints | None = None  # of the pairs in the model's corpus, if they are to be left out


@dataclass(frozen=True)
class Examples:
    model: Model
    bare: Sources  # a Hiero model's rules are too many to keep, so they are found again each time
    left_out: int | None
    golds: Sequence[Gold] = ()

    @property
    def sources(self) -> Sources:
        model, bare = self.model, self.bare
        if self.left_out is None or model.corpus is None:
            return replace(
                bare, rules=model.rules_for(Sentences(bare.positions["word"].copy(), bare.starts))
            )
        grammar = extract_leaving_out(
            model.corpus, self.left_out, GrammarSettings(**model.extraction)
        )
        return replace(bare, rules=model.table_of(grammar))


def examples_of(
    folds: Sequence[Fold], like: Decoding, forced: bool, workers: Workers
) -> list[Examples]:
    sizes = [BATCH if fold.rows is None else 1 for fold in folds]
    shards = [
        (fold, slice(first, first + size))
        for fold, size in zip(folds, sizes)
        for first in range(0, len(fold.pairs), size)
    ]
    return workers.map(
        partial(_prepare, like, forced), shards, "forced decoding" if forced else "reading"
    )


def _prepare(like: Decoding, forced: bool, shard: tuple[Fold, slice]) -> Examples:
    fold, rows = shard
    pairs = fold.pairs.take(rows)
    texts = pairs.source.compacted(), pairs.target.compacted()
    bare = Sources.of(replace(fold.model, corpus=None), texts[0], like.search, None, texts[1])
    examples = Examples(fold.model, bare, None if fold.rows is None else int(fold.rows[rows][0]))
    if not forced:
        return examples
    return replace(examples, golds=list(force(replace(like, model=fold.model), examples.sources)))


def reached(examples: Sequence[Examples]) -> Ints:
    """(sentences, 3): the source words, those that gold derivations cover, and if that is all."""
    rows = [
        (words, gold.source, gold.whole)
        for own in examples
        for words, gold in zip(np.diff(own.bare.starts).tolist(), own.golds)
    ]
    return np.array(rows, np.int64).reshape(-1, 3)
