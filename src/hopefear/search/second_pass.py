"""The second pass, which adds columns to each sentence's candidates and reranks them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopefear.runtime.arrays import Floats, owners_of, places_in_rows
from hopefear.search.decoding import Decoding
from hopefear.search.source import Sources
from hopefear.search.translations import Translations, Wanted, first_pass

# Gives named columns, with a value for each candidate of a batch of sentences. Threads share it.
Rescorer = Callable[[Translations], Mapping[str, Floats]]


@dataclass(frozen=True)
class SecondPass:
    rescorers: Sequence[Rescorer]
    weights: Mapping[str, float]  # of their columns and of the model's features; 0 if left out
    candidates: int  # per sentence
    distinct: bool = True  # False: a text is a candidate once for each of its derivations

    def rerank(self, batch: Translations, count: int) -> Translations:
        """Keep each sentence's best `count` candidates. Ties keep the decoder's order."""
        for rescorer in self.rescorers:
            batch = replace(batch, added={**batch.added, **rescorer(batch)})
        names = batch.sources.speller.model.layout.names
        columns = dict(zip(names, batch.features.T), **batch.added)
        scores = np.sum([weight * columns[name] for name, weight in self.weights.items()], axis=0)
        order = np.lexsort((-scores, owners_of(batch.starts)))
        return batch.take(order[places_in_rows(batch.starts) < count])


def translate_batch(
    decoding: Decoding, sources: Sources, wanted: Wanted, second_pass: SecondPass | None
) -> Translations:
    if second_pass is None:
        return first_pass(decoding, sources, wanted)
    derivations = max(wanted.derivations, second_pass.candidates)
    distinct = wanted.distinct and second_pass.distinct
    lists = wanted._replace(derivations=derivations, distinct=distinct)
    return second_pass.rerank(first_pass(decoding, sources, lists), wanted.derivations)
