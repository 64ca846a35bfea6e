"""A batch of sentences, translated: texts and features, and whatever else was asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from hopefear.arrays import Floats, Ints, owners_of, starts_of
from hopefear.search.decoding import Decoding
from hopefear.search.derivations import Derivations
from hopefear.search.forest import Forest
from hopefear.search.pruning import edges_near_best, subforest
from hopefear.search.source import Sources
from hopefear.search.sparse_lists import Counted, Lister
from hopefear.search.traces import Links, Trace, Tree, trace
from hopefear.text.preparation.notation import surface
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences

# In units of the weights' size. It is less than the penalty for an unknown word.
_WIDEST_MARGIN = 10.0
# The inverse temperature is for weights of size 1.
_MBR_DERIVATIONS, _MBR_SHARPNESS = 200, 2.0


class Wanted(NamedTuple):
    derivations: int = 1
    distinct: bool = True
    traces: bool = False
    sparse: bool = False  # each sparse feature's count
    edges: int = 0  # the forests, pruned to about so many


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the model's
    features: dict[str, float] = field(repr=False)
    alignment: Links = field(repr=False)  # places in `source_tokens` and in `tokens`
    unknown: list[str]  # source words that were copied or dropped, not translated
    source_tokens: list[str] = field(repr=False)
    tokens: list[str] = field(repr=False)
    tree: Tree = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Translations:
    """Sentence s owns rows starts[s]:starts[s + 1], best first."""

    sources: Sources
    starts: Ints
    words: Sentences
    features: Floats  # (rows, features)
    scores: Floats
    traces: list[Trace]  # per row
    sparse: list[Counted]  # per sentence
    forests: list[Forest]

    @classmethod
    def of(cls, decoding: Decoding, sources: Sources, wanted: Wanted) -> Self:
        by_risk = decoding.search.mbr and wanted.derivations == 1
        layout = decoding.model.layout
        # For the least risk, a string counts once for each of its derivations.
        lists = (_MBR_DERIVATIONS, False) if by_risk else (wanted.derivations, wanted.distinct)
        found, sparse, forests = [], [], []
        traces: list[Trace] = []
        for sentence, (job, forest, own) in enumerate(decoding.best(sources, *lists)):
            found.append(_least_risky(decoding, sources, own) if by_risk else own)
            if wanted.traces:
                traces += trace(sources.rules, forest, found[-1], sources.tokens_of(sentence))
            if wanted.sparse:
                sparse.append(decoding.tool(Lister).of_derivations(job, forest, found[-1].edges))
            if wanted.edges:
                scores = forest.edge_scores(job.weights)
                margin = _WIDEST_MARGIN * decoding.size
                forests.append(
                    subforest(forest, edges_near_best(forest, scores, 1, margin, wanted.edges))
                )
        words, _, raw = Derivations.joined(found)
        features = layout.values(raw)
        starts = starts_of([len(each.raw) for each in found])
        scores = (features * decoding.weights).sum(1)
        return cls(sources, starts, words, features, scores, traces, sparse, forests)

    @cached_property
    def texts(self) -> Texts:
        return self.sources.speller.text(self.words, owners_of(self.starts))

    @cached_property
    def tokens(self) -> list[list[str]]:
        lines = self.sources.speller.tokens(self.words).encoded()
        return [list(map(bytes.decode, line.split())) for line in lines]

    def objects(self) -> Iterator[list[Translation]]:
        """A list for each sentence. The batch must have traces."""
        model = self.sources.speller.model
        originals = list(self.sources.originals)
        plain = str if model.source_text.splitter.name == "none" else surface
        names, texts = model.layout.names, list(self.texts)
        features, scores = self.features.tolist(), self.scores.tolist()
        for rows, span in zip(pairwise(self.starts), pairwise(self.sources.original_starts)):
            source = originals[slice(*span)]
            yield [
                Translation(
                    texts[row],
                    scores[row],
                    dict(zip(names, features[row])),
                    self.traces[row].links,
                    [plain(source[at]) for at in self.traces[row].unknown],
                    source,
                    self.tokens[row],
                    self.traces[row].tree,
                )
                for row in range(*rows)
            ]


def _least_risky(decoding: Decoding, sources: Sources, found: Derivations) -> Derivations:
    from hopefear.search.mbr import least_risky  # which needs the metrics

    scores = (decoding.model.layout.values(found.raw) * decoding.weights).sum(1)
    texts = sources.speller.tokens(found.words)
    return found.select(np.array([least_risky(texts, _MBR_SHARPNESS / decoding.size * scores)]))
