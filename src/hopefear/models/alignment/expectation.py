"""The expectation step, for both directions at once.

In the forward direction the source is given and produces the target. Each direction has a grid
per sentence pair: a row per produced word, column 0 for no link and column i for given word i.
The grid first holds emission probabilities, which a model of positions turns into posteriors.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np

from hopefear.models.alignment.diagonal import MOMENTS, diagonal_posteriors
from hopefear.models.alignment.hmm import JUMP_TABLE, Trellis, hmm_posteriors
from hopefear.models.word_pairs import WORD_PAIR, BatchLookup, find_all_pairs
from hopefear.runtime.arrays import (
    FloatMatrix,
    Floats,
    Int32Array,
    Ints,
    Records,
    SingleMatrix,
    Singles,
    longest_row,
)
from hopefear.runtime.kernel import inlined, kernel
from hopefear.text.vocabulary import Sentences

FINEST = 64  # the highest resolution, in steps per link
_WHOLE = 1 << 20  # a link, in fixed point
_STAGGER = int(0.618034 * _WHOLE)


class Direction(NamedTuple):
    """The parameters of one direction, apart from the counts of word pairs."""

    scales: Singles  # (given words,): what turns a pair's smoothed count into a probability
    nulls: Singles  # (produced words,): probabilities given no link
    resolutions: Singles  # (given words,): steps per link; a pair of words takes the higher
    tension: float
    jumps: SingleMatrix


class Parameters(NamedTuple):
    pairs: Annotated[Records, WORD_PAIR]  # the slots of `WordPairs`
    forward: Direction
    reverse: Direction
    smoothing: float
    null: float
    markov: bool  # an HMM, or else the diagonal model
    agreement: bool  # both weights of a link are the product of its posteriors (Liang et al. 2006)


class Shard(NamedTuple):
    source: Sentences
    target: Sentences


class Statistics(NamedTuple):
    """A direction's expected counts in a shard, apart from links."""

    unlinked: Singles  # (produced words in the shard,): posteriors
    moments: Floats
    jumps: FloatMatrix

    @classmethod
    def zeros(cls, words: int) -> Self:
        return cls(np.zeros(words, np.float32), np.zeros(MOMENTS), np.zeros(JUMP_TABLE))


class WeightedLinks(NamedTuple):
    sources: Int32Array  # indices into the shard's words
    targets: Int32Array
    forward: Singles
    reverse: Singles


class _Text(NamedTuple):
    """One side's sentences, with the grid and counts of the direction that produces them."""

    words: Int32Array
    starts: Int32Array
    grid: SingleMatrix
    statistics: Statistics


def expect(model: Parameters, shard: Shard) -> tuple[WeightedLinks, Statistics, Statistics]:
    """Return the likely links, and the statistics of the forward and the reverse direction."""
    longest = max(longest_row(sentences.starts) for sentences in shard)
    grids = np.zeros((2, longest + 1, longest + 2), np.float32)
    source, target = (
        _Text(words, starts.astype(np.int32), grid, Statistics.zeros(len(words)))
        for (words, starts), grid in zip(shard, grids)
    )
    cells = shard.source.lengths * shard.target.lengths
    # A word's posteriors sum to 1, and each sentence pair starts with a carry below one link.
    room = min(cells.sum(), (len(source.words) + len(target.words)) * FINEST + len(cells)) + 1
    ends, weights = np.empty((2, room), np.int32), np.empty((2, room), np.float32)
    spaces = BatchLookup.of_size(cells.max(initial=0)), Trellis.for_sentences(longest)
    count = _expect(model, source, target, *spaces, WeightedLinks(*ends, *weights))
    links = WeightedLinks(*ends[:, :count], *weights[:, :count])
    return links, target.statistics, source.statistics


@kernel
def _expect(
    model: Parameters,
    source: _Text,
    target: _Text,
    lookup: BatchLookup,
    trellis: Trellis,
    links: WeightedLinks,
) -> int:
    count = 0
    for pair in range(len(source.starts) - 1):
        sources = source.words[source.starts[pair] : source.starts[pair + 1]]
        targets = target.words[target.starts[pair] : target.starts[pair + 1]]
        if len(sources) and len(targets):
            find_all_pairs(model.pairs, sources, targets, lookup)
            _fill_emissions(model, sources, targets, lookup.places, target.grid, source.grid)
            _infer(model, model.forward, sources, target, pair, trellis)
            _infer(model, model.reverse, targets, source, pair, trellis)
            count = _collect(model, source, target, pair, links, count)
    return count


@inlined
def _fill_emissions(
    model: Parameters,
    sources: Int32Array,
    targets: Int32Array,
    places: Ints,
    forward: Singles,
    reverse: Singles,
) -> None:
    smoothing = np.float32(model.smoothing)
    for j, target in enumerate(targets):
        forward[j, 0] = model.forward.nulls[target]
    for i in range(len(sources)):
        reverse[i, 0], scale = model.reverse.nulls[sources[i]], model.forward.scales[sources[i]]
        row = places[i * len(targets) :]
        for j in range(len(targets)):
            slot = model.pairs[np.uint64(row[j])]
            word = np.uint32(targets[j])
            forward[j, i + 1] = (slot.forward + smoothing) * scale
            reverse[i, j + 1] = (slot.reverse + smoothing) * model.reverse.scales[word]


@inlined
def _infer(
    model: Parameters,
    direction: Direction,
    given: Int32Array,
    side: _Text,
    pair: int,
    trellis: Trellis,
) -> None:
    unlinked, moments, jumps = side.statistics
    first = side.starts[pair]
    produced = side.starts[pair + 1] - side.starts[pair]
    if model.markov:
        hmm_posteriors(side.grid, given, produced, direction.jumps, model.null, trellis, jumps)
    else:
        diagonal_posteriors(side.grid, len(given), produced, direction.tension, model.null, moments)
    for j in range(produced):
        unlinked[first + j] = side.grid[j, 0]


@inlined
def _collect(
    model: Parameters, source: _Text, target: _Text, pair: int, links: WeightedLinks, count: int
) -> int:
    """List a sentence pair's links. Those below the resolution are sampled systematically.

    That keeps the table of word pairs small and quick, and each expected count right on average.
    """
    first_source, first_target = source.starts[pair], target.starts[pair]
    targets = target.words[first_target : target.starts[pair + 1]]
    carried = pair * _STAGGER % _WHOLE
    for i in range(source.starts[pair + 1] - first_source):
        source_resolution = model.forward.resolutions[source.words[first_source + i]]
        for j in range(len(targets)):
            forward, reverse = target.grid[j, i + 1], source.grid[i, j + 1]
            if model.agreement:
                forward = reverse = forward * reverse
            resolution = max(source_resolution, model.reverse.resolutions[np.uint32(targets[j])])
            share = min(max(forward, reverse) * resolution, np.float32(1))
            # Every link is written and only some are counted, since no branch would be predictable.
            at = np.uint64(count)
            links.sources[at], links.targets[at] = first_source + i, first_target + j
            links.forward[at], links.reverse[at] = forward / share, reverse / share
            carried += int(share * np.float32(_WHOLE))
            count += carried >= _WHOLE
            carried &= _WHOLE - 1
    return count
