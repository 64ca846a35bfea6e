"""Training the alignment models by EM, both directions together."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

from hopefear.models.alignment.diagonal import FIRST_TENSION, MOMENTS, next_tension
from hopefear.models.alignment.directions import Directions, decode
from hopefear.models.alignment.expectation import (
    FINEST,
    Direction,
    Parameters,
    Shard,
    Statistics,
    WeightedLinks,
    expect,
)
from hopefear.models.alignment.hmm import JUMP_TABLE, first_jumps, next_jumps
from hopefear.models.word_pairs import WORD_PAIR, WordPairs, words_of
from hopefear.options.alignment import DIAGONAL, HMM, MODEL1, AlignerOptions
from hopefear.runtime.arrays import Floats, Records, split_rows, starts_of
from hopefear.runtime.kernel import kernel
from hopefear.runtime.parallel import Workers
from hopefear.text.preparation.notation import JOINER
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Corpus, Sentences, Vocabulary

_CELLS_PER_SHARD = 300_000
# Part of a large corpus is enough to learn the common words. Rare ones wait for the last passes.
_CELLS_PER_EARLY_PASS, _WHOLE_PASSES = 70_000_000, 2
# A word's expected counts are quantised to about this many steps, each at most half a link.
_SAMPLES_PER_WORD, _COARSEST = 500, 2
# Every word counts as unlinked a little. Otherwise, where nearly all are linked, as in text split
# into characters, "no link" comes to mean one particular word and takes all its links away.
_NULL_PRIOR = 0.05


def align_directions(
    source: Corpus, target: Corpus, settings: AlignerOptions, workers: Workers
) -> Directions:
    """Link the words of each sentence pair. A pair with an empty side gets no links."""
    aligner = Aligner(source, target, settings, replace(workers, progress=False))
    steps = [model for model, passes in settings.passes.items() for _ in range(passes)]
    parts = -(-int(source.sentences.lengths @ target.sentences.lengths) // _CELLS_PER_EARLY_PASS)
    for at, model in enumerate(workers.track(steps, "aligning words", len(steps))):
        is_early = parts > 1 and at < len(steps) - _WHOLE_PASSES
        aligner.learn(model, slice(at % parts, None, parts) if is_early else slice(None))
    return aligner.align(steps[-1])


class _Sums:
    """A direction's expected counts over the corpus, apart from those of word pairs."""

    def __init__(self, given: int, produced: int) -> None:
        self.given = np.zeros(given)  # of links, per given word
        self.unlinked = np.zeros(produced)  # per produced word
        self.moments, self.jumps = np.zeros(MOMENTS), np.zeros(JUMP_TABLE)

    def add(self, produced: Sentences, statistics: Statistics) -> None:
        np.add.at(self.unlinked, produced.words, statistics.unlinked + np.float64(_NULL_PRIOR))
        self.moments += statistics.moments
        self.jumps += statistics.jumps

    def maximized(self, old: Direction, model: str, settings: AlignerOptions) -> Direction:
        nulls = self.unlinked + settings.smoothing
        return Direction(
            (1 / (self.given + settings.smoothing * max(len(nulls), 1))).astype(np.float32),
            (nulls / nulls.sum()).astype(np.float32),
            old.resolutions,
            next_tension(old.tension, self.moments) if model == DIAGONAL else old.tension,
            next_jumps(self.jumps, settings.jump_prior) if model == HMM else old.jumps,
        )


class Aligner:
    """The parameters of both directions. The models share those of word pairs."""

    def __init__(
        self, source: Corpus, target: Corpus, settings: AlignerOptions, workers: Workers
    ) -> None:
        source = _stemmed(source, settings.stem, settings.lowercase)
        target = _stemmed(target, settings.stem, settings.lowercase)
        self._settings, self._workers = settings, workers
        self._shards = _shards(source.sentences, target.sentences)
        self._sizes = len(source.vocabulary), len(target.vocabulary)
        self._same_spelling = target.vocabulary.find(source.vocabulary.texts)
        self._pairs = WordPairs()
        both_ways = (source, target), (target, source)
        self._directions = [_first_direction(*sides, settings.smoothing) for sides in both_ways]

    def learn(self, model: str, part: slice = slice(None)) -> None:
        """Make a pass of EM over some of the shards."""
        pairs, forward, reverse = self._count(model, self._shards[part])
        shared = np.flatnonzero(self._same_spelling != UNKNOWN).astype(np.int32)
        bonus = np.full(len(shared), self._settings.same_spelling, np.float32)
        pairs.add(shared, self._same_spelling[shared], bonus, bonus)
        # After the first pass all counts are small, so a small one does not mark a spurious pair.
        sparsity = float(self._settings.sparsity if len(self._pairs) else 0)
        _sum_and_sharpen(pairs.slots, sparsity, forward.given, reverse.given)
        self._pairs = pairs
        updates = zip((forward, reverse), self._directions)
        self._directions = [sums.maximized(old, model, self._settings) for sums, old in updates]

    def align(self, model: str) -> Directions:
        task = partial(decode, self._model(model, agreement=False))
        parts = self._workers.map(task, self._shards, "linking words", anywhere=True)
        return Directions.joined(parts)

    def _count(self, model: str, shards: list[Shard]) -> tuple[WordPairs, _Sums, _Sums]:
        agreement = model == HMM and self._settings.agreement
        # Each pass leaves fewer pairs, and agreement far fewer.
        pairs = WordPairs(len(self._pairs) // (16 if agreement else 2))
        forward, reverse = _Sums(*self._sizes), _Sums(*self._sizes[::-1])
        task = partial(_expect_words, self._model(model, agreement))
        expected = self._workers.stream(task, shards, "counting links", anywhere=True)
        for shard, (links, of_targets, of_sources) in zip(shards, expected):
            pairs.add(*links)
            forward.add(shard.target, of_targets)
            reverse.add(shard.source, of_sources)
        return pairs, forward, reverse

    def _model(self, model: str, agreement: bool) -> Parameters:
        forward, reverse = (
            direction._replace(tension=0.0) if model == MODEL1 else direction
            for direction in self._directions
        )
        smoothing, null = float(self._settings.smoothing), float(self._settings.null)
        slots = self._pairs.slots
        return Parameters(slots, forward, reverse, smoothing, null, model == HMM, agreement)


def _stemmed(corpus: Corpus, characters: int, lowercase: bool) -> Corpus:
    """Keep the first `characters` of each word, or all for 0. Common stems get low numbers.

    The forms of a rare word then share their counts.
    """
    words = map(str.casefold, corpus.vocabulary) if lowercase else corpus.vocabulary
    cut = (word.strip(JOINER)[: characters or None] for word in words)
    stems, numbers = Vocabulary.numbering(Texts.of(cut))
    text = numbers[corpus.sentences.words]
    order = np.argsort(-np.bincount(text, minlength=len(stems)), kind="stable")
    ranks = order.argsort().astype(np.int32)
    vocabulary = Vocabulary.of(stems.texts.take(order))
    return Corpus(vocabulary, corpus.sentences._replace(words=ranks[text]))


def _first_direction(given: Corpus, produced: Corpus, smoothing: float) -> Direction:
    """Make all words equally likely. A common word's links can be counted more coarsely."""
    counts = np.bincount(given.sentences.words, minlength=len(given.vocabulary)).clip(1)
    resolutions = (_SAMPLES_PER_WORD / counts).clip(_COARSEST, FINEST).astype(np.float32)
    uniform = 1 / max(len(produced.vocabulary), 1)
    scales = np.full_like(resolutions, uniform / smoothing)
    nulls = np.full(len(produced.vocabulary), uniform, np.float32)
    return Direction(scales, nulls, resolutions, FIRST_TENSION, first_jumps())


def _shards(source: Sentences, target: Sentences) -> list[Shard]:
    runs = split_rows(starts_of(source.lengths * target.lengths), _CELLS_PER_SHARD) or [slice(0, 0)]
    return [Shard(_rows(source, run), _rows(target, run)) for run in runs]


def _rows(sentences: Sentences, rows: slice) -> Sentences:
    starts = sentences.starts[rows.start : rows.stop + 1]
    return Sentences(sentences.words[starts[0] : starts[-1]], starts - starts[0])


def _expect_words(model: Parameters, shard: Shard) -> tuple[WeightedLinks, Statistics, Statistics]:
    """Like `expect`, but the links hold words in place of their indices."""
    links, forward, reverse = expect(model, shard)
    sources = shard.source.words.take(links.sources)
    targets = shard.target.words.take(links.targets)
    return links._replace(sources=sources, targets=targets), forward, reverse


@kernel
def _sum_and_sharpen(
    pairs: Annotated[Records, WORD_PAIR], sparsity: float, sources: Floats, targets: Floats
) -> None:
    """Sum the counts by word. Then shrink small ones, as the digamma of variational Bayes does."""
    for pair in pairs:
        if pair.key:
            source, target = words_of(pair.key)
            sources[source] += pair.forward
            targets[target] += pair.reverse
            if sparsity:
                pair.forward *= pair.forward / (pair.forward + sparsity)
                pair.reverse *= pair.reverse / (pair.reverse + sparsity)
