"""Training pairs in small batches, each with a model that has not seen it and its gold forests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from hopefear.models.model import Model
from hopefear.runtime.arrays import Ints
from hopefear.runtime.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.search.forced import Gold, force, forced_sources
from hopefear.search.source import Sources
from hopefear.training.folds import Fold
from hopefear.training.sparse_settings import MaxViolation

BATCH = 16
_PAIRS_READ_AT_ONCE = 16 * BATCH


@dataclass(frozen=True)
class Examples:
    model: Model
    without_rules: Sources
    golds: Sequence[Gold]

    @property
    def sources(self) -> Sources:
        """A copy, since a Hiero model's rules for the whole corpus are too many to keep."""
        return replace(self.without_rules)


def examples_of(
    folds: Sequence[Fold], decoding: Decoding, settings: MaxViolation, workers: Workers
) -> list[Examples]:
    sizes = [_PAIRS_READ_AT_ONCE if fold.rows is None else 1 for fold in folds]
    shards = [
        fold.part(slice(first, first + size))
        for fold, size in zip(folds, sizes)
        for first in range(0, len(fold.pairs), size)
    ]
    label = "forced decoding" if settings.is_forced else "reading"
    parts = workers.map(partial(_prepare, decoding, settings), shards, label, anywhere=True)
    return list(chain.from_iterable(parts))


def _prepare(decoding: Decoding, settings: MaxViolation, fold: Fold) -> list[Examples]:
    sources = forced_sources(fold.model, fold.pairs.source, decoding.search, fold.pairs.target)
    sources = replace(sources, left_out=None if fold.rows is None else int(fold.rows[0]))
    decoding = replace(decoding, model=fold.model)
    table_limit = decoding.search.table_limit * settings.limit_gold
    examples = []
    for first in range(0, len(sources), BATCH):
        batch = sources.part(slice(first, first + BATCH))
        found = force(decoding, batch, settings.prefixes, table_limit)
        golds = list(found) if settings.is_forced else []
        examples.append(Examples(fold.model, batch.unforced(), golds))
    return examples


def reached(examples: Sequence[Examples]) -> Ints:
    """(sentences, 3): the source words, those that gold derivations cover, and if that is all."""
    rows = [
        (words, gold.source, gold.whole)
        for batch in examples
        for words, gold in zip(np.diff(batch.without_rules.starts).tolist(), batch.golds)
    ]
    return np.array(rows, np.int64).reshape(-1, 3)
