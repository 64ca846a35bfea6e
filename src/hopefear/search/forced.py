"""Forced decoding: the derivations that yield a reference (Yu et al. 2013, Zhao et al. 2014).

It is the ordinary search without a beam or a table limit, in which an item's state also says
which part of the reference it yields. So a reference's repeated words are told apart.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hopefear.search.decoding import Decoding
from hopefear.search.forest import Forest
from hopefear.search.job import WHOLE, Job, Source
from hopefear.search.pruning import subforest
from hopefear.search.source import Sources

_SHORTEST_PREFIX = 2


class Gold(NamedTuple):
    """All derivations of a reference, or else of its longest opening that has any."""

    forest: Forest | None
    source: int  # the words that they cover
    target: int
    whole: bool

    def narrowed(self, job: Job) -> Job:
        """The job for just those words."""
        return job if self.whole else _opening(job, self.source, self.target)


def force(decoding: Decoding, sources: Sources) -> Iterator[Gold]:
    """`sources` must have their references."""
    decoder = decoding.decoder
    for job in decoding.jobs(sources, WHOLE, forced=True):
        forest = decoder.forced_forest(job)
        sizes = (len(job.source.positions), len(job.source.reference))
        whole = forest is not None and (sizes[0] > 0 or sizes[1] == 0)
        if not whole:
            sizes = decoder.prefix
            long_enough = sizes[0] >= _SHORTEST_PREFIX and sizes[1] > 0
            forest = decoder.forced_forest(_opening(job, *sizes)) if long_enough else None
        if forest is None:
            yield Gold(None, 0, 0, False)
        else:
            yield Gold(subforest(forest, np.ones(len(forest.edges), np.bool_)), *sizes, whole)


def _opening(job: Job, source: int, target: int) -> Job:
    positions, given, reference = job.source
    opening = Source(positions[:source], given, reference[:target])
    return job._replace(source=opening, limits=job.limits._replace(ends=False))
