"""A batch of sentences, translated: texts and features, and whatever else was asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from hopefear.runtime.arrays import Floats, Ints, owners_of, starts_of
from hopefear.search.decoding import Decoding
from hopefear.search.derivations import Derivations
from hopefear.search.forest import Forest
from hopefear.search.pruning import edges_near_best, subforest
from hopefear.search.source import Sources
from hopefear.search.sparse_lists import Counted, Lister
from hopefear.search.traces import Links, Trace, Tracer, Tree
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
    source_tokens: list[str] = field(repr=False)
    tokens: list[str] = field(repr=False)
    # Few of a long list are ever looked into, so the rest is worked out when first asked for.
    _tracing: Callable[[], Trace] = field(repr=False, compare=False)
    _surface: Callable[[str], str] = field(repr=False, compare=False)

    @cached_property
    def _trace(self) -> Trace:
        return self._tracing()

    @property
    def alignment(self) -> Links:
        """Places in `source_tokens` and in `tokens`."""
        return self._trace.links

    @property
    def unknown(self) -> list[str]:
        """Source words that were copied or dropped, not translated."""
        return [self._surface(self.source_tokens[at]) for at in self._trace.unknown]

    @property
    def tree(self) -> Tree:
        return self._trace.tree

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
    tracings: list[Callable[[], Trace]]  # per row
    sparse: list[Counted]  # per sentence
    forests: list[Forest]

    @classmethod
    def of(cls, decoding: Decoding, sources: Sources, wanted: Wanted) -> Self:
        by_risk = decoding.search.mbr and wanted.derivations == 1
        layout = decoding.model.layout
        # For the least risk, a string counts once for each of its derivations.
        lists = (_MBR_DERIVATIONS, False) if by_risk else (wanted.derivations, wanted.distinct)
        found, sparse, forests = [], [], []
        tracings: list[Callable[[], Trace]] = []
        for sentence, (job, forest, own) in enumerate(decoding.best(sources, *lists)):
            found.append(own)
            if wanted.traces:
                tracer = Tracer(sources.rules, forest, own, sources.tokens_of(sentence))
                tracings += (partial(tracer, row) for row in range(len(own.raw)))
            if wanted.sparse and not by_risk:
                sparse.append(decoding.tool(Lister).of_derivations(job, forest, own.edges))
            if wanted.edges:
                scores, margin = forest.edge_scores(job.weights), _WIDEST_MARGIN * decoding.size
                kept = edges_near_best(forest, scores, 1, margin, wanted.edges)
                forests.append(subforest(forest, kept))
        words, _, raw = Derivations.joined(found)
        features = layout.values(raw)
        starts = starts_of([len(each.raw) for each in found])
        scores = (features * decoding.weights).sum(1)
        batch = cls(sources, starts, words, features, scores, tracings, sparse, forests)
        return batch._least_risky(decoding) if by_risk else batch

    def _least_risky(self, decoding: Decoding) -> Self:
        from hopefear.search.mbr import least_risky  # which needs the metrics

        texts = self.sources.speller.tokens(self.words)
        rows = least_risky(texts, self.starts, _MBR_SHARPNESS / decoding.size * self.scores)
        return replace(
            self,
            starts=np.arange(len(rows) + 1),
            words=self.words.select(rows),
            features=self.features[rows],
            scores=self.scores[rows],
            tracings=[self.tracings[row] for row in rows if self.tracings],
        )

    @cached_property
    def traces(self) -> list[Trace]:
        return [tracing() for tracing in self.tracings]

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
                    source,
                    self.tokens[row],
                    self.tracings[row],
                    plain,
                )
                for row in range(*rows)
            ]
