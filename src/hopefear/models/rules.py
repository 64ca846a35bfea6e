"""Translation rules as plain lists: what a text table holds and an extractor makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hopefear.runtime.arrays import Singles
from hopefear.text.vocabulary import Sentences, Vocabulary

MAX_PHRASE_WORDS = 255
# A link within a rule is its source position times this, plus its target position.
LINK_BASE = MAX_PHRASE_WORDS + 1
MONOTONE, SWAP, DISCONTINUOUS = range(3)
ORIENTATIONS = 3


@dataclass(frozen=True)
class Rules:
    """Every field but the vocabularies and names has a row per rule, in any order."""

    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    sources: Sentences
    targets: Sentences
    links: Sentences
    names: Sequence[str]  # of the scores, such as `TranslationModel0[2]`
    scores: Singles  # (rules, names): feature values, so probabilities are natural logarithms
    reordering: Singles  # (rules, 6), or (rules, 0): ln p of each orientation before, then after

    def __len__(self) -> int:
        return len(self.scores)

    def first(self, count: int) -> "Rules":
        """So many of them, without a copy."""
        ragged = self.sources, self.targets, self.links
        sources, targets, links = (
            Sentences(words[: starts[count]], starts[: count + 1]) for words, starts in ragged
        )
        rules = replace(self, scores=self.scores[:count], reordering=self.reordering[:count])
        return replace(rules, sources=sources, targets=targets, links=links)
