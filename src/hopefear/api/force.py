"""`force`: which references a model can produce."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hopefear.api.surroundings import its_encoding, within
from hopefear.api.translate import load
from hopefear.files.lines import FilePath
from hopefear.files.parallel_corpus import Lines, ParallelText, read_parallel
from hopefear.runtime.arrays import Floats, Ints
from hopefear.search.decoding import Decoding
from hopefear.search.forced import force as force_each
from hopefear.search.forced import forced_sources
from hopefear.search.reachability import Reachability
from hopefear.search.source import check_lengths, cut_into_shards


@dataclass(frozen=True)
class Forced(Reachability):
    scores: Floats  # the best gold derivation's model score per source word, or NaN
    numbers: Ints  # of the pairs' lines

    def lines(self) -> str:
        """A table of tab-separated values, with a row for each pair."""
        columns = self.whole, self.covered, self.words, self.scores
        rows = zip(self.numbers.tolist(), zip(*(each.tolist() for each in columns)))
        return "line\treachable\tcovered\twords\tscore\n" + "".join(
            f"{line}\t{'yes' if whole else 'no'}\t{covered}\t{words}\t{f'{score:.4f}' * whole}\n"
            for line, (whole, covered, words, score) in rows
        )


@within(its_encoding)
def force(model: FilePath, source: Lines, target: Lines | None = None, **options: Any) -> Forced:
    """Decode each source into its reference, as far as the model's rules allow.

    A pair that gets nowhere, or that scores far below the rest, is often no translation.
    `options` are `columns`, and those of `load`.
    """
    columns = options.pop("columns", None)
    translator = load(model, **options)
    pairs = read_parallel(source, target, columns)
    check_lengths(pairs.source, pairs.source_name, 1)
    shards = [pairs.take(rows) for rows in cut_into_shards(pairs.source)]
    parts = translator.workers.map(
        partial(_of_shard, translator.decoding), shards, "forced decoding", anywhere=True
    )
    words, covered, whole, scores = np.concatenate([np.empty((0, 4)), *parts]).T
    words, covered, whole = (each.astype(np.int64) for each in (words, covered, whole))
    return Forced(words, covered, whole, scores, pairs.lines)


def _of_shard(decoding: Decoding, pairs: ParallelText) -> Floats:
    sources = forced_sources(decoding.model, pairs.source, decoding.search, pairs.target)
    rows = []
    for words, gold in zip(np.diff(sources.starts).tolist(), force_each(decoding, sources)):
        score = np.nan
        if gold.forest is not None and gold.whole:
            best = decoding.decoder.k_best(
                gold.forest, gold.forest.edge_scores(decoding.raw_weights), 1, False
            )
            score = decoding.model.layout.values(best.raw)[0] @ decoding.weights / max(words, 1)
        rows.append((words, gold.source, gold.whole, score))
    return np.array(rows, np.float64)
