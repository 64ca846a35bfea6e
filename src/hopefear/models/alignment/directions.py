"""The alignments that follow from the posteriors of the two directions."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hopefear.models.alignment.expectation import FINEST, Parameters, Shard, expect
from hopefear.models.alignment.links import Links
from hopefear.models.alignment.symmetrize import symmetrize
from hopefear.options.alignment import FORWARD, POSTERIOR, REVERSE
from hopefear.runtime.arrays import Flags, Int32Array, Singles, owners_of
from hopefear.runtime.parallel import Workers

# Above 1 / FINEST, the weight that `expect` gives to a sample of the lighter links.
_UNLIKELY = 2 / FINEST


class Directions(NamedTuple):
    """Every link that is likely in either direction. The other fields have a value for each."""

    candidates: Links
    posteriors: Singles  # the mean of the two directions'
    best_for_target: Flags  # its target word's likeliest link, unless having none is likelier
    best_for_source: Flags

    @classmethod
    def joined(cls, parts: Sequence["Directions"]) -> Self:
        candidates, *values = zip(*parts)
        return cls(Links.joined(candidates), *map(np.concatenate, values))

    def links(self, symmetrisation: str, threshold: float, workers: Workers) -> Links:
        if symmetrisation == POSTERIOR:
            return self.candidates.keeping(self.posteriors >= threshold)
        forward = self.candidates.keeping(self.best_for_target)
        reverse = self.candidates.keeping(self.best_for_source)
        if symmetrisation in (FORWARD, REVERSE):
            return forward if symmetrisation == FORWARD else reverse
        return symmetrize(forward, reverse, symmetrisation, workers)


def decode(model: Parameters, shard: Shard) -> Directions:
    fine = [
        direction._replace(resolutions=np.full_like(direction.resolutions, FINEST))
        for direction in (model.forward, model.reverse)
    ]
    links, forward, reverse = expect(model._replace(forward=fine[0], reverse=fine[1]), shard)
    likely = np.flatnonzero(np.maximum(links.forward, links.reverse) > _UNLIKELY)
    sources, targets = links.sources[likely], links.targets[likely]
    pairs = owners_of(shard.source.starts)[sources]
    return Directions(
        Links(
            (sources - shard.source.starts[pairs]).astype(np.int32),
            (targets - shard.target.starts[pairs]).astype(np.int32),
            sources.searchsorted(shard.source.starts),
        ),
        (links.forward[likely] + links.reverse[likely]) / np.float32(2),
        _best(targets, links.forward[likely], forward.unlinked),
        _best(sources, links.reverse[likely], reverse.unlinked),
    )


def _best(words: Int32Array, posteriors: Singles, unlinked: Singles) -> Flags:
    """Mark each word's likeliest link, or the first of several, if it beats having none."""
    highest, links = unlinked.copy(), np.arange(len(words))
    np.maximum.at(highest, words, posteriors)
    tied = posteriors == highest[words]
    first = np.full(len(unlinked), len(words))
    np.minimum.at(first, words[tied], links[tied])
    return np.asarray(first[words] == links)
