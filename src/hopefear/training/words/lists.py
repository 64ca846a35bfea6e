"""The candidates of training words, each from a model that has not seen the word."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from hopefear.metrics.metric import Metric
from hopefear.models.alignment.monotone import LONGEST_WORD
from hopefear.models.model import Model
from hopefear.runtime.parallel import Workers
from hopefear.search.words.decoder import WordDecoder
from hopefear.search.words.features import parts_of
from hopefear.text.store import Texts
from hopefear.training.words.word_list import WordList
from hopefear.training.xbleu.lists import Lists
from hopefear.training.xbleu.table import Table

Entries = dict[str, list[str]]  # each word's right answers, as their symbols joined

_SHARD_WORDS = 1000


def entries_of(words: WordList) -> Entries:
    source, target, found = words.orthography.source, words.orthography.target, Entries()
    for word, answer in words.words:
        if len(source.symbols(word)) <= LONGEST_WORD:
            found.setdefault(word, []).append(target.joined(target.symbols(answer)))
    return found


@dataclass(frozen=True)
class WordLister:
    metric: Metric
    scale: float  # of the dense weights

    def tables(self, model: Model, entries: Entries) -> Iterator[Table]:
        """`model` has the templates and the dense weights."""
        decoder = WordDecoder(model, model.layout.vector(model.weights), drops_unknown=False)
        items = iter(entries.items())
        while shard := dict(islice(items, _SHARD_WORDS)):
            yield Table.of([self._lists(decoder, shard)])

    def _lists(self, decoder: WordDecoder, entries: Entries) -> Lists:
        paths, texts, values = decoder.candidates(list(entries))
        most = max(map(len, entries.values()))
        # A repeated reference changes no error rate.
        references = [Texts.of(x[at % len(x)] for x in entries.values()) for at in range(most)]
        metric = replace(self.metric, references=references)
        statistics = metric.statistics(texts, paths.starts, Workers(1))
        parts = parts_of(decoder.transducer.graphones, paths.graphones, paths.starts)
        scores = self.scale * np.sum(values * decoder.weights, axis=1)
        sparse = decoder.model.sparse_features
        return Lists.of(paths.starts, scores, values, statistics, parts, sparse)
