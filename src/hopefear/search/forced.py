"""Forced decoding: the derivations that yield a reference (Yu et al. 2013, Zhao et al. 2014).

It is the ordinary search without a beam or a table limit, in which an item's state also says
which part of the reference it yields. So a reference's repeated words are told apart.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hopefear.models.model import Model
from hopefear.options.search import SearchOptions
from hopefear.search.constraints import Constraints
from hopefear.search.decoding import Decoding
from hopefear.search.forest import Forest
from hopefear.search.job import WHOLE, Job, Source
from hopefear.search.pruning import subforest
from hopefear.search.source import Sources, token_lists
from hopefear.text.store import Texts
from hopefear.text.vocabulary import split_tokens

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


def forced_sources(model: Model, lines: Texts, search: SearchOptions, references: Texts) -> Sources:
    """Constrain each line to be translated as its reference."""
    targets = token_lists(*split_tokens(model.target_text.encode(references, lines)))
    return Sources.of(model, lines, search, [lambda _: (Constraints(target=x) for x in targets)])


def force(decoding: Decoding, sources: Sources) -> Iterator[Gold]:
    """Every sentence must have a required target."""
    decoder = decoding.decoder
    for job in decoding.jobs(sources, WHOLE):
        forest = decoder.forest_if_reachable(job)
        sizes = (len(job.source.positions), len(job.source.reference))
        whole = forest is not None
        if not whole:
            sizes = decoder.prefix
            long_enough = sizes[0] >= _SHORTEST_PREFIX and sizes[1] > 0
            forest = decoder.forest_if_reachable(_opening(job, *sizes)) if long_enough else None
        if forest is None:
            yield Gold(None, 0, 0, False)
        else:
            yield Gold(subforest(forest, np.ones(len(forest.edges), np.bool_)), *sizes, whole)


def _opening(job: Job, source: int, target: int) -> Job:
    positions, given, reference = job.source
    opening = Source(positions[:source], given, reference[:target])
    return job._replace(source=opening, limits=job.limits._replace(ends=False))
