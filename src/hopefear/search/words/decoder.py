"""A word's answers: the table's if training had the word, and else the best of its paths.

The joint n-gram model proposes the paths, and all features together rank them.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from hopefear.models.model import Model
from hopefear.models.words.transducer import SEEN, Transducer
from hopefear.runtime.arrays import (
    Floats,
    Int32Array,
    Ints,
    longest_row,
    owners_of,
    places_in_rows,
    split_rows,
    starts_of,
)
from hopefear.runtime.hashing import number_distinct
from hopefear.search.words.features import feature_values
from hopefear.search.words.paths import Beam, Paths, best_paths
from hopefear.text.characters import normalised
from hopefear.text.orthography import Orthography, clean
from hopefear.text.preparation.notation import Tokenised
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences

BEAM = Beam(size=20, margin=4.0)
MOST_ANSWERS = 1000
_MOST_ITEMS = 1 << 20  # letters times the beam's size, in one search

# The answers that a word is known to have, with their counts.
Entry = list[tuple[str, int]]


class Answer(NamedTuple):
    text: str
    score: float
    features: list[float]
    letters: Sequence[str]  # the word, as it was read
    spelt: str  # the symbols, joined, before they were composed and given capitals
    path: Int32Array | None = None  # None: no path writes it
    seen: int = 0


@dataclass(frozen=True)
class WordDecoder:
    """Its methods take words in the form that `clean` gives."""

    model: Model
    weights: Floats
    drops_unknown: bool

    @cached_property
    def orthography(self) -> Orthography:
        return Orthography.restored(self.model.orthography)

    @property
    def transducer(self) -> Transducer:
        assert self.model.transducer is not None
        return self.model.transducer

    @property
    def copies_unknown(self) -> bool:
        return not (self.drops_unknown or self.orthography.target.spaced)

    def entries(self, words: Sequence[str]) -> dict[str, Entry]:
        """What the table has for these words, as they are written or else in small letters."""
        table, orthography = self.transducer.table, self.orthography
        found = table.look_up(words)
        folded = {x: y for x in words if x not in found and (y := orthography.source.fold(x)) != x}
        of_folded = table.look_up(list(folded.values()))
        for word, key in folded.items():
            if key in of_folded:
                counts = Counter[str]()
                for answer, count in of_folded[key]:
                    counts[orthography.recased(answer, word)] += count
                found[word] = counts.most_common()
        return found

    def answers(
        self, words: Sequence[str], entries: Mapping[str, Entry], count: int, fills: bool
    ) -> dict[str, list[Answer]]:
        """At most `count` for each of these distinct words, best first.

        With `fills`, unlikely guesses fill the lists, even those of words that have entries.
        """
        found = self._recalled({word: entries[word] for word in words if word in entries})
        new = [word for word in words if word not in found]
        found |= zip(new, self._guessed(new, BEAM, count))
        short = [word for word in words if fills and len(found[word]) < count]
        wide = Beam(min(BEAM.size + 2 * count, 2 * MOST_ANSWERS), inf)
        for word, guesses in zip(short, self._guessed(short, wide, wide.size)):
            found[word] = _filled(found[word], guesses)
        return {word: answers[: min(count, MOST_ANSWERS)] for word, answers in found.items()}

    def fixed(self, word: str, text: str) -> Answer:
        """An answer that the model has no say in."""
        source, target = self.orthography.source, self.orthography.target
        spelt = target.joined(target.symbols(text))
        return Answer(text, 0.0, [0.0] * len(self.weights), source.symbols(word), spelt)

    def forced(self, words: Sequence[str], texts: Sequence[str]) -> tuple[list[Answer], Ints]:
        """Score each word's text by its best path. Also count the letters that a path reached."""
        found: list[Answer] = []
        reached = [np.empty(0, np.int64)]
        letters, symbols = self._letters(words), self._symbols
        for rows, beam in _batches(letters, BEAM._replace(margin=inf)):
            targets = map(self.orthography.target.symbols, texts[rows])
            required = Sentences.of([[symbols.get(x, -1) for x in each] for each in targets])
            paths, lists = self._search(letters[rows], beam, 1, required)
            reached.append(paths.reached)
            for word, text, best in zip(words[rows], texts[rows], lists):
                found.append(best[0]._replace(text=text) if best else self.fixed(word, text))
        return found, np.concatenate(reached)

    def as_written(self, guess: Answer, word: str) -> Answer:
        """Composed, and with the word's capitals."""
        orthography = self.orthography
        text = clean(guess.spelt) if orthography.target.decomposed else guess.spelt
        return Answer(orthography.target.written(orthography.recased(text, word)), *guess[1:])

    def candidates(self, words: Sequence[str]) -> tuple[Paths, Texts, Floats]:
        """Every path in the beam, with its symbols joined and its features. The words are short."""
        return self._described(self._letters(words), BEAM)

    def _recalled(self, entries: Mapping[str, Entry]) -> dict[str, list[Answer]]:
        rows = [(word, *row) for word, entry in entries.items() for row in entry]
        answers, _ = self.forced([row[0] for row in rows], [row[1] for row in rows])
        column = self.model.layout.names.index(SEEN)
        found: dict[str, list[Answer]] = {word: [] for word in entries}
        for (word, _, count), answer in zip(rows, answers):
            answer.features[column] = float(count)
            score = answer.score + count * float(self.weights[column])
            text = self.orthography.target.written(answer.text)
            found[word].append(answer._replace(text=text, score=score, seen=count))
        return {word: sorted(answers, key=_rank) for word, answers in found.items()}

    def _guessed(self, words: Sequence[str], beam: Beam, count: int) -> Iterator[list[Answer]]:
        letters = self._letters(words)
        for rows, fitting in _batches(letters, beam):
            for word, answers in zip(words[rows], self._search(letters[rows], fitting, count)[1]):
                yield [self.as_written(answer, word) for answer in answers]

    def _search(
        self, letters: list[Sequence[str]], beam: Beam, count: int, targets: Sentences | None = None
    ) -> tuple[Paths, list[list[Answer]]]:
        paths, texts, values = self._described(letters, beam, targets)
        owners = owners_of(paths.starts)
        scores = (values * self.weights).sum(axis=1)
        rows = _best_rows(paths.starts, texts, scores, count)
        bounds, steps = paths.graphones.starts.tolist(), paths.graphones.words
        lists: list[list[Answer]] = [[] for _ in letters]
        columns = rows.tolist(), owners[rows].tolist(), scores[rows].tolist(), values[rows].tolist()
        for row, word, score, features, text in zip(*columns, texts.take(rows)):
            path = steps[bounds[row] : bounds[row + 1]]
            lists[word].append(Answer(text, score, features, letters[word], text, path))
        return paths, lists

    def _described(
        self, letters: list[Sequence[str]], beam: Beam, targets: Sentences | None = None
    ) -> tuple[Paths, Texts, Floats]:
        known, graphones = self._letter_numbers, self.transducer.graphones
        unknown = sorted({*chain.from_iterable(letters)} - known.keys())
        numbers = known | {letter: len(known) + at for at, letter in enumerate(unknown)}
        flat = np.fromiter(map(numbers.__getitem__, chain.from_iterable(letters)), np.int32)
        words = Sentences(flat, starts_of([*map(len, letters)]))
        read = words._replace(words=np.minimum(flat, np.int32(len(known))))
        paths = best_paths(self.model.tables.lms, graphones, read, beam, targets)
        owners = owners_of(paths.starts)
        texts = self._spelt(paths.graphones, words.select(owners).words - len(known), unknown)
        return paths, texts, feature_values(self.model, paths.graphones, paths.starts, texts)

    def _spelt(self, paths: Sentences, copies: Int32Array, unknown: list[str]) -> Texts:
        """`copies` has each step's letter as a place in `unknown`, and is negative for the rest."""
        chunks = self.transducer.graphones.chunks[paths.words]
        if self.copies_unknown:
            chunks = np.where(copies < 0, chunks, copies + np.int32(len(self._chunks)))
        tokens = Tokenised([*self._chunks, *unknown], paths._replace(words=chunks)).only(chunks > 0)
        return tokens.joined(np.full(len(tokens.sentences.words), self.orthography.target.spaced))

    def _letters(self, words: Sequence[str]) -> list[Sequence[str]]:
        source = self.orthography.source
        letters = list(map(source.symbols, words))
        unknown = () if source.spaced else {*chain(*letters)} - self._letter_numbers.keys()
        readings = {ord(x): reading for x in unknown if (reading := self._reading(x))}
        return [str(x).translate(readings) for x in letters] if readings else letters

    def _reading(self, unknown: str) -> str:
        """Its known parts, such as the e of é, unless the target could have the letter itself."""
        parts = normalised("NFD", normalised("NFKC", unknown.replace("’", "'")))
        if not self.orthography.target.spaced and parts[0] in self._symbols:
            return ""
        return "".join(filter(self._letter_numbers.__contains__, parts))

    @cached_property
    def _letter_numbers(self) -> dict[str, int]:
        return {letter: at for at, letter in enumerate(self.model.source_vocabulary)}

    @cached_property
    def _symbols(self) -> dict[str, int]:
        return {symbol: at for at, symbol in enumerate(self.model.target_vocabulary)}

    @cached_property
    def _chunks(self) -> list[str]:
        words, starts = self.transducer.graphones.symbols
        symbols = [*map(list(self._symbols).__getitem__, words.tolist())]
        return [self.orthography.target.joined(symbols[a:b]) for a, b in pairwise(starts.tolist())]


def _batches(letters: list[Sequence[str]], beam: Beam) -> Iterator[tuple[slice, Beam]]:
    """Runs of words that fit in memory. Only a word of thousands of letters narrows the beam."""
    starts = starts_of([len(each) + 1 for each in letters])
    for rows in split_rows(starts, _MOST_ITEMS // beam.size):
        longest = longest_row(starts[rows.start : rows.stop + 1])
        yield rows, beam._replace(size=min(beam.size, 1 + _MOST_ITEMS // longest))


def _best_rows(starts: Ints, texts: Texts, scores: Floats, count: int) -> Ints:
    """Each word's best `count` distinct texts. An empty one is the last resort."""
    owners = owners_of(starts)
    order = np.lexsort((-scores, texts.sizes == 0, owners))
    if count > 1:
        numbers, _ = number_distinct(texts.hashes())
        order = order[number_distinct((owners * len(texts) + numbers)[order].astype(np.uint64))[1]]
        starts = starts_of(np.bincount(owners[order]))
    is_kept = (places_in_rows(starts) == 0) | (texts.sizes[order] > 0)
    return order.compress(is_kept & (places_in_rows(starts) < count))


def _filled(answers: list[Answer], guesses: list[Answer]) -> list[Answer]:
    """The first answer stays first, so that a list opens with what `translate` gives."""
    have, first = {answer.spelt for answer in answers}, answers[0]
    more = [x for x in guesses if x.spelt not in have and _rank(x) >= _rank(first) and x.text]
    return sorted([*answers, *more], key=_rank)


def _rank(answer: Answer) -> tuple[int, float]:
    return -answer.seen, -answer.score
