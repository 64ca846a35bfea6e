"""A batch of sentences, translated: texts, features, and for those who ask, alignments."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np

from hopefear.arrays import Floats, Ints, owners_of, starts_of
from hopefear.nbest.names import by_label
from hopefear.search.decoding import Decoding
from hopefear.search.derivations import Derivations
from hopefear.search.mbr import MBR_DERIVATIONS, MBR_SHARPNESS, least_risky
from hopefear.search.source import Sources
from hopefear.search.traces import Links, Trace, Tree, trace
from hopefear.text.preparation.notation import surface
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the model's
    features: dict[str, float] = field(repr=False)
    alignment: Links = field(repr=False)  # places in `source_tokens` and in `tokens`
    unknown: list[str]  # source words that the model has no translation for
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
    traces: list[Trace]  # per row, if they were asked for

    @classmethod
    def of(
        cls, decoding: Decoding, sources: Sources, count: int, distinct: bool, traced: bool
    ) -> Self:
        by_risk = decoding.search.mbr and count == 1
        found: list[Derivations] = []
        traces: list[Trace] = []
        # For the least risk, a string counts once for each of its derivations.
        wanted = (MBR_DERIVATIONS, False) if by_risk else (count, distinct)
        for sentence, (_, forest, derivations) in enumerate(decoding.best(sources, *wanted)):
            if by_risk:
                derivations = _least_risky(decoding, sources, derivations)
            found.append(derivations)
            if traced:
                traces += trace(sources.rules, forest, derivations, sources.tokens_of(sentence))
        words, _, raw = Derivations.joined(found)
        features, starts = decoding.model.layout.values(raw), starts_of([len(x.raw) for x in found])
        return cls(sources, starts, words, features, (features * decoding.weights).sum(1), traces)

    @property
    def texts(self) -> Texts:
        return self.sources.speller.text(self.words, owners_of(self.starts))

    def objects(self) -> Iterator[list[Translation]]:
        """A list for each sentence. The batch must have been traced."""
        names, originals = self.sources.speller.model.layout.names, list(self.sources.originals)
        texts, tokens = list(self.texts), self.sources.speller.tokens(self.words).encoded()
        plain = str if self.sources.speller.model.source_text.splitter.name == "none" else surface
        features, scores = self.features.tolist(), self.scores.tolist()
        for (first, end), span in zip(
            pairwise(self.starts), pairwise(self.sources.original_starts)
        ):
            source = originals[slice(*span)]
            yield [
                Translation(
                    texts[row],
                    scores[row],
                    dict(zip(names, features[row])),
                    self.traces[row].links,
                    [plain(source[at]) for at in self.traces[row].unknown],
                    source,
                    _words(tokens[row]),
                    self.traces[row].tree,
                )
                for row in range(first, end)
            ]

    def lines(self, alignment: bool, tree: bool) -> str:
        """Plain output. Raw text does not show the tokens that links count, so they come too."""
        if not self.traces:
            return "".join([f"{text}\n" for text in self.texts])
        lines, is_raw = [], self.sources.speller.model.target_text.splitter.name != "none"
        for (each,), *rest in zip(self.objects(), *self._traced_fields(alignment, tree)):
            tokens = map(" ".join, [each.source_tokens, each.tokens] * (alignment and is_raw))
            lines.append(" ||| ".join([each.text, *tokens, *rest]) + "\n")
        return "".join(lines)

    def _traced_fields(self, alignment: bool, tree: bool) -> list[list[str]]:
        fields = [[_pharaoh(each.links) for each in self.traces]] if alignment else []
        if tree:
            tokens = self.sources.speller.tokens(self.words).encoded()
            fields.append([x.tree.bracketed(_words(own)) for x, own in zip(self.traces, tokens)])
        return fields

    def nbest_lines(self, first_id: int, alignment: bool, tree: bool) -> str:
        """Moses' layout, with links and trees at the end."""
        names = self.sources.speller.model.layout.names
        groups = by_label(names)
        order = [names.index(name) for own in groups.values() for name in own]
        labels = (
            label.replace("%", "%%") + "=" + " %.8g" * len(own) for label, own in groups.items()
        )
        template = f"%d ||| %s ||| {' '.join(labels)} ||| %.8g{' ||| %s' * (alignment + tree)}\n"
        columns = [(first_id + owners_of(self.starts)).tolist(), list(self.texts)]
        columns += [*self.features[:, order].T.tolist(), self.scores.tolist()]
        columns += self._traced_fields(alignment, tree)
        return "".join([template % row for row in zip(*columns)])


def _least_risky(decoding: Decoding, sources: Sources, found: Derivations) -> Derivations:
    layout = decoding.model.layout
    sharpness = MBR_SHARPNESS / (layout.size(decoding.weights) or 1.0)
    scores = sharpness * (layout.values(found.raw) * decoding.weights).sum(1)
    return found.select(np.array([least_risky(sources.speller.tokens(found.words), scores)]))


def _words(tokens: bytes) -> list[str]:
    return list(map(bytes.decode, tokens.split()))


def _pharaoh(links: Links) -> str:
    return " ".join([f"{source}-{target}" for source, target in links])
