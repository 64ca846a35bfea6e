"""What a model of single words stores beside its n-gram models."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hopefear.models.words.context import ContextModel
from hopefear.models.words.graphones import Graphones
from hopefear.runtime.arrays import Ints, starts_of, take_rows
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Vocabulary

# Each is a feature. The first n-gram models are of graphones, and any others of target symbols.
JOINT, JOINT_BACKWARDS, JOINT_SHORT = "Joint0", "JointBackwards0", "JointShort0"
CONTEXT, CONTEXT_BACKWARDS = "Context0", "ContextBackwards0"
LENGTH, UNCHANGED, CHANGES, SAME_END = "Length0", "Unchanged0", "Changes0", "SameEnd0"
KNOWN, KNOWN_FREQUENCY = "KnownWord0", "KnownFrequency0"
LISTED, LISTED_FREQUENCY = "ListedWord0", "ListedFrequency0"
SEEN = "Seen0"  # how often training gave the word this answer
GRAPHONE_MODELS = (JOINT, JOINT_BACKWARDS, JOINT_SHORT)


@dataclass(frozen=True)
class WordTable:
    """Word w has the answers in rows starts[w]:starts[w + 1], the commonest first."""

    words: Vocabulary
    starts: Ints
    targets: Vocabulary
    answers: Ints  # a target for each row
    counts: Ints

    @classmethod
    def of(cls, entries: Mapping[str, Counter[str]]) -> Self:
        rows = [row for answers in entries.values() for row in answers.most_common()]
        targets, answers = Vocabulary.numbering(Texts.of(answer for answer, _ in rows))
        starts, counts = starts_of([*map(len, entries.values())]), np.array([x for _, x in rows])
        return cls(Vocabulary.of(entries), starts, targets, answers.astype(np.int64), counts)

    def look_up(self, words: Sequence[str]) -> dict[str, list[tuple[str, int]]]:
        """The answers, with their counts, for those of the words that the table has."""
        numbers = self.words.find(Texts.of(words))
        (found,) = (numbers != UNKNOWN).nonzero()
        rows, starts = take_rows(self.starts, numbers[found].astype(np.int64))
        texts = map(self.targets.__getitem__, self.answers[rows].tolist())
        answers, bounds = list(zip(texts, self.counts[rows].tolist())), starts.tolist()
        return {
            words[x]: answers[bounds[at] : bounds[at + 1]] for at, x in enumerate(found.tolist())
        }


@dataclass(frozen=True)
class WordCounts:
    """Whole target words, each as its symbols joined."""

    words: Vocabulary
    counts: Ints

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> Self:
        # The last count is that of any other word.
        return cls(Vocabulary.of(counts), np.array([*counts.values(), 0]))

    def __call__(self, words: Texts) -> Ints:
        return self.counts[self.words.find(words)]


@dataclass(frozen=True)
class Transducer:
    graphones: Graphones
    context: ContextModel
    context_backwards: ContextModel
    table: WordTable
    known: WordCounts  # the training targets
    listed: WordCounts | None  # the words of the monolingual text
