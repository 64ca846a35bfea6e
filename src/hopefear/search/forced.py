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
from hopefear.search.job import WHOLE, SearchJob, Source
from hopefear.search.pruning import subforest
from hopefear.search.source import Sources, token_lists
from hopefear.text.store import Texts
from hopefear.text.vocabulary import split_tokens

_SHORTEST_PREFIX = 2


class Gold(NamedTuple):
    """All derivations of a reference, or else of its longest reachable prefix."""

    forest: Forest | None
    source: int  # how many words of each side they cover
    target: int
    whole: bool

    def narrowed(self, job: SearchJob) -> SearchJob:
        """The job for just those words."""
        return job if self.whole else _prefix_job(job, self.source, self.target)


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
            forest = decoder.forest_if_reachable(_prefix_job(job, *sizes)) if long_enough else None
        if forest is None:
            yield Gold(None, 0, 0, False)
        else:
            yield Gold(subforest(forest, np.ones(len(forest.edges), np.bool_)), *sizes, whole)


def _prefix_job(job: SearchJob, source: int, target: int) -> SearchJob:
    positions, given, reference = job.source
    prefix = Source(positions[:source], given, reference[:target])
    return job._replace(source=prefix, limits=job.limits._replace(ends_sentence=False))
