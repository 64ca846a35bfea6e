"""From a sentence to its forest, with a phrase-based model."""

import numpy as np

from hopefear.models.lm.automaton import LanguageModels
from hopefear.runtime.kernel import kernel
from hopefear.search.beam import Beam, link_forest
from hopefear.search.forest import Forest
from hopefear.search.job import SearchJob
from hopefear.search.phrase.features import replay
from hopefear.search.phrase.options import TranslationOptions, collect_options
from hopefear.search.phrase.stacks import Stacks, search
from hopefear.search.workspace import FULL


def new_buffers(lms: LanguageModels, forest: Forest) -> Stacks:
    capacity, models = len(forest.edges), len(lms.models)
    options, beam = TranslationOptions.empty(capacity, models), Beam.empty(capacity, models)
    return Stacks(options, forest.symbols, beam, np.empty(capacity, np.int32))


@kernel
def decode(job: SearchJob, stacks: Stacks, forest: Forest) -> int:
    """Return the number of nodes, or FULL or UNREACHABLE."""
    rules = stacks.beam.status[0].rules = collect_options(job, stacks.options, forest)
    goal = FULL if rules == FULL else search(job, stacks)
    if goal < 0:
        return goal
    nodes = link_forest(stacks.beam, goal, forest)
    for edge in range(1, forest.nodes[nodes - 1].last):
        replay(job, stacks.options, stacks.beam, forest, edge)
    return nodes
