"""A batch of sentences, translated: texts and features, and whatever else was asked for."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from hopefear.lists.features import Features
from hopefear.models.model import Model
from hopefear.runtime.arrays import Flags, Floats, Ints, owners_of, starts_of
from hopefear.search.decoding import Decoding
from hopefear.search.derivations import Derivations
from hopefear.search.forest import Forest
from hopefear.search.pruning import edges_near_best, subforest
from hopefear.search.source import Sources
from hopefear.search.sparse_lists import SparseLister
from hopefear.search.traces import DerivationTrace, Trace, Tracer, Tree, WordLinks
from hopefear.text.preparation.notation import surface
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences

# In units of the weights' norm. It is less than the penalty for an unknown word.
_WIDEST_MARGIN = 10.0


class Wanted(NamedTuple):
    derivations: int = 1
    distinct: bool = True
    traces: bool = False
    sparse: bool = False  # each sparse feature's count
    edges: int = 0  # the forests, pruned to about so many
    is_list: bool = False  # for the user, even if it has one entry


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the model's
    features: dict[str, float] = field(repr=False)
    source_tokens: list[str] = field(repr=False)
    tokens: list[str] = field(repr=False)
    _trace: Trace = field(repr=False, compare=False)
    _surface: Callable[[str], str] = field(repr=False, compare=False)
    _masks: Container[int] = field(default=(), repr=False, compare=False)  # of `source_tokens`
    # Unknown source words that were read as known ones.
    guessed: list[str] = field(default_factory=list, repr=False)
    from_memory: bool = field(default=False, repr=False)  # the corpus has all of its sentences

    @property
    def alignment(self) -> WordLinks:
        """Places in `source_tokens` and in `tokens`."""
        return self._trace.links

    @property
    def unknown(self) -> list[str]:
        """Source words that were copied or dropped, not translated."""
        places = [] if self.from_memory else self._trace.unknown
        return [self._surface(self.source_tokens[at]) for at in places if at not in self._masks]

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
    names: list[str]
    features: Floats  # (rows, names)
    scores: Floats
    weight_norm: float  # the scale of those scores
    tiers: Floats  # the words that each row loses or copies beyond its first, where that is barred
    traces: list[Trace]  # per row
    sparse: Sequence[Features] = ()  # per sentence, their counts
    forests: Sequence[Forest] = ()
    from_memory: Container[int] = ()  # the lines whose first row is

    def take(self, rows: Ints) -> Self:
        """`rows` are grouped by sentence, with at least one of each."""
        starts = owners_of(self.starts)[rows].searchsorted(np.arange(len(self.starts)))
        lists = zip(self.sparse, np.split(rows, starts[1:-1]), self.starts)
        return replace(
            self,
            starts=starts,
            words=self.words.select(rows),
            features=self.features[rows],
            scores=self.scores[rows],
            tiers=self.tiers[rows],
            traces=[self.traces[row] for row in rows if self.traces],
            sparse=[counts.take(kept - first) for counts, kept, first in lists],
        )

    @cached_property
    def texts(self) -> Texts:
        return self.sources.speller.text(self.words, owners_of(self.starts))

    @cached_property
    def tokens(self) -> list[list[str]]:
        lines = self.sources.speller.tokens(self.words).encoded()
        tokens = (list(map(bytes.decode, line.split())) for line in lines)
        return list(map(self.sources.speller.shown, tokens, owners_of(self.starts).tolist()))

    def objects(self) -> list[list[Translation]]:
        """A list for each line. The batch must have traces."""
        sources, speller = self.sources, self.sources.speller
        originals, guessed = list(sources.originals), sources.guessed.tolist()
        plain = str if speller.model.source_text.splitter.name == "none" else surface
        names, texts = self.names, list(self.texts)
        features, scores = self.features.tolist(), self.scores.tolist()
        lists: dict[int, list[Translation]] = {}
        for sentence, line in enumerate(sources.lines.tolist()):
            span = slice(*sources.original_starts[sentence : sentence + 2])
            source, found = speller.shown(originals[span], sentence), lists.setdefault(line, [])
            guesses = list(map(plain, compress(source, guessed[span])))
            masks = set(np.flatnonzero(sources.is_mask[span]).tolist())
            for row in range(*self.starts[sentence : sentence + 2]):
                from_memory = not found and line in self.from_memory
                translation = Translation(
                    texts[row],
                    scores[row],
                    dict(zip(names, features[row])),
                    source,
                    self.tokens[row],
                    self.traces[row],
                    plain,
                    masks,
                    [] if from_memory else guesses,
                    from_memory,
                )
                found.append(translation)
        return list(lists.values())


def first_pass(decoding: Decoding, sources: Sources, wanted: Wanted) -> Translations:
    lists, sparse, forests = [], [], []
    traces: list[Trace] = []
    searches = decoding.best(sources, wanted.derivations, wanted.distinct, wide=wanted.is_list)
    for sentence, (job, forest, found) in enumerate(searches):
        lists.append(found)
        if wanted.traces:
            tracer = Tracer(sources.rules, forest, found, sources.tokens_of(sentence))
            traces += (DerivationTrace(tracer, row) for row in range(len(found.raw)))
        if wanted.sparse:
            lister = decoding.per_thread(SparseLister)
            sparse.append(lister.of_derivations(job, forest, found.edges))
        if wanted.edges:
            scores, margin = forest.edge_scores(job.weights), _WIDEST_MARGIN * decoding.weight_norm
            kept = edges_near_best(forest, scores, 1, margin, wanted.edges)
            forests.append(subforest(forest, kept))
    words, _, raw = Derivations.joined(lists)
    features = decoding.model.layout.values(raw)
    starts = starts_of([len(each.raw) for each in lists])
    scores = (features * decoding.weights).sum(1)
    layout = decoding.model.layout
    is_barred = ruling_out(decoding.model, decoding.model.weights.frozen)
    is_barred &= decoding.weights * layout.scales < 0
    faults = raw[:, layout.columns[is_barred]].sum(axis=1)
    tiers = whole_words(faults - faults[starts[owners_of(starts)]])
    table = layout.names, features, scores, decoding.weight_norm, tiers
    return Translations(sources, starts, words, *table, traces, sparse, forests)


def whole_words(costs: Floats | float) -> Floats:
    """The loss of a word that often vanishes costs a fraction, and rules nothing out."""
    return np.asarray(np.floor(np.maximum(costs, 0) + 0.01))


def ruling_out(model: Model, frozen: Container[str]) -> Flags:
    """Mark the features that are constraints: fixed penalties for lost or unknown words."""
    kinds = ("lost", "unknown") if model.kind == "phrase" else ("lost",)
    return np.array([each.kind in kinds and each.name in frozen for each in model.features])
