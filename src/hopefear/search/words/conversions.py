"""A line with an answer chosen for each of its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hopefear.search.traces import Tree, WordLinks
from hopefear.search.translations import Translation
from hopefear.search.words.decoder import Answer, WordDecoder
from hopefear.text.preparation.notation import escaped, surface


class Rescored(NamedTuple):
    """What a second pass made of a line."""

    features: list[float]
    score: float


class Conversion(NamedTuple):
    decoder: WordDecoder
    gaps: Sequence[str]  # the text before each word, and after the last
    answers: Sequence[Answer]
    rescored: Rescored | None = None

    @property
    def text(self) -> str:
        """Among phones, punctuation and the spaces between words have no place."""
        texts = [answer.text for answer in self.answers]
        if self.decoder.orthography.target.spaced:
            return " ".join(filter(None, texts))
        return "".join(map(str.__add__, self.gaps, [*texts, ""]))

    @property
    def features(self) -> list[float]:
        if self.rescored:
            return self.rescored.features
        if len(self.answers) == 1:
            return self.answers[0].features
        rows = [[0.0] * len(self.decoder.weights), *(x.features for x in self.answers)]
        return list(map(sum, zip(*rows)))

    @property
    def score(self) -> float:
        return self.rescored.score if self.rescored else sum(x.score for x in self.answers) + 0.0

    def translation(self, names: Sequence[str]) -> Translation:
        sources: list[str] = []
        targets: list[str] = []
        for letters, symbols, _ in self._stretches():
            sources += letters
            targets += symbols
        return Translation(
            self.text,
            self.score,
            dict(zip(names, self.features)),
            list(map(escaped, sources)),
            list(map(escaped, targets)),
            _WordTrace(self),
            surface,
        )

    def _stretches(self) -> list[tuple[Sequence[str], Sequence[str], Answer | None]]:
        """The source and target tokens of each gap and word, in turn."""
        spaced = self.decoder.orthography.target.spaced
        found: list[tuple[Sequence[str], Sequence[str], Answer | None]] = []
        for gap, answer in zip(self.gaps, [*self.answers, None]):
            for mark in gap:
                token = " " if mark.isspace() else mark
                found.append((token, "" if spaced else token, None))
            if answer:
                symbols = answer.spelt.split() if spaced else answer.spelt
                found.append((answer.letters, symbols, answer))
        return found

    def traced(self) -> tuple[Tree, WordLinks, list[int]]:
        graphones = self.decoder.transducer.graphones
        sizes, unknown_graphone = (
            graphones.symbols.lengths[graphones.chunks],
            len(graphones.chunks) - 1,
        )
        sizes[unknown_graphone] = self.decoder.copies_unknown
        rules: list[Tree | int] = []
        links: WordLinks = []
        unknown: list[int] = []
        read = written = 0
        for letters, symbols, answer in self._stretches():
            steps = [(len(letters), len(symbols))]
            if answer and answer.path is not None:
                steps = [(1, size) for size in sizes[answer.path].tolist()]
                unknown += (read + (answer.path == unknown_graphone).nonzero()[0]).tolist()
            for taken, given in steps:
                places = range(written, written + given)
                rules.append(Tree(read, read + taken, [*places]))
                links += [(i, j) for i in range(read, read + taken) for j in places]
                read, written = read + taken, written + given
        return Tree(0, read, rules), links, unknown


@dataclass(frozen=True)
class _WordTrace:
    conversion: Conversion

    @cached_property
    def _parts(self) -> tuple[Tree, WordLinks, list[int]]:
        return self.conversion.traced()

    @property
    def tree(self) -> Tree:
        return self._parts[0]

    @property
    def links(self) -> WordLinks:
        return self._parts[1]

    @property
    def unknown(self) -> list[int]:
        return self._parts[2]
