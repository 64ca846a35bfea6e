"""Training pairs, each with a model that has not seen it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopefear.errors import InputError, counted, note
from hopefear.files.parallel_corpus import ParallelText
from hopefear.models.lm.word_classes import word_classes
from hopefear.models.model import Model
from hopefear.models.sparse_weights import WordClasses
from hopefear.options.training import CorpusOptions
from hopefear.runtime.arrays import Flags, Hashes, Ints
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus


@dataclass(frozen=True)
class Fold:
    model: Model
    pairs: ParallelText
    rows: Ints | None = None  # of the pairs in the model's corpus, if they are to be left out

    def part(self, rows: slice) -> "Fold":
        pairs = self.pairs.take(rows)
        pairs = replace(pairs, source=pairs.source.compacted(), target=pairs.target.compacted())
        return Fold(self.model, pairs, None if self.rows is None else self.rows[rows])


@dataclass(frozen=True)
class Jackknife:
    """Each fold's model is built when it is reached, so only one need be in memory."""

    settings: CorpusOptions
    model: Model  # of all the pairs
    pairs: ParallelText
    words: int  # on their source side
    # Takes a name, the pairs for the rules, and those for the language model.
    build: Callable[[str, Flags, Flags], Model]

    def __iter__(self) -> Iterator[Fold]:
        guard, pairs = self.settings.guard, self.pairs
        is_jackknifed = guard.startswith("jackknife")
        folds = self.settings.folds if is_jackknifed else 1
        numbers = fold_numbers(pairs.source.hashes(), folds, self.settings.sample, self.words)
        if (count := int(np.count_nonzero(numbers >= 0))) < len(pairs):
            note(f"learning from a sample of {counted(count, 'pair')}; see --sample")
        for number in np.unique(numbers[numbers >= 0]).tolist():
            others, (rows,) = numbers != number, (numbers == number).nonzero()
            if not is_jackknifed:
                yield Fold(self.model, pairs.take(rows), None if guard == "none" else rows)
                continue
            for_rules = others | (guard == "jackknife-lm")
            for_lm = others | (guard == "jackknife-rules")
            built = self.build(f"fold{number}", for_rules, for_lm)
            yield Fold(built.with_sparse_of(self.model), pairs.take(rows))


def fold_numbers(keys: Hashes, folds: int, sample: int, words: int) -> Ints:
    """Equal keys share a fold. Those beyond the sample have -1, and it fills the fewest folds."""
    numbers = ((keys >> np.uint64(32)) % np.uint64(folds)).astype(np.int64)
    if folds > 1 and len(np.unique(numbers)) < 2:
        raise InputError("the corpus has too few distinct sentences for --folds; see --guard")
    if 0 < sample < words:
        wanted = folds * sample / words
        used, draws = max(round(wanted), 1), (keys >> np.uint64(8)) % np.uint64(1 << 24) / (1 << 24)
        is_drawn = (numbers < used) & (draws < wanted / used)
        if not is_drawn.any():
            raise InputError(f"--sample {sample} leaves no sentence to learn from; it counts words")
        numbers[~is_drawn] = -1
    return numbers


def with_word_classes(
    model: Model, corpora: Sequence[Corpus], count: int, workers: Workers
) -> Model:
    """With classes for sparse features, from the source and the target side of its corpus."""
    found = workers.map(lambda x: word_classes(x, count, Workers(1)), corpora, "word classes")
    classes = WordClasses(*found).moved([x.vocabulary for x in corpora], model.vocabularies)
    return replace(model, word_classes=classes)
