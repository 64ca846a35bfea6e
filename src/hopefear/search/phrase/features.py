"""The stateful features of a phrase-based model. Search and replay both call these."""

import numpy as np

from hopefear.models.layout import AFTER, BEFORE, FIRST_LM, JUMP, LOST, SPARSE
from hopefear.models.lm.automaton import LanguageModels, advance
from hopefear.models.sparse_templates import BIGRAM_FAMILY, ORIENTATION_FAMILY
from hopefear.runtime.arrays import Records
from hopefear.runtime.kernel import as_int, inlined
from hopefear.search.beam import Beam
from hopefear.search.forest import Forest
from hopefear.search.job import SearchJob
from hopefear.search.lost_words import cost_owed, settle
from hopefear.search.phrase.options import TranslationOptions, reordering_score
from hopefear.search.sparse_features import bigram_score, orientation_of


@inlined
def bigram_sum(
    job: SearchJob, options: TranslationOptions, previous: int, option: int, orientation: int
) -> float:
    """The raw score of the sparse features that read two options. The first option is none."""
    if not previous:
        return 0.0
    hashes = options.atom_hashes
    return bigram_score(job.sparse, hashes[previous], hashes[option], orientation)


@inlined
def score_phrase(
    lms: LanguageModels, model: int, state: int, words: Records, completes: bool
) -> tuple[float, int]:
    """Score an option's words after `state`, and return the new state."""
    total, state = 0.0, as_int(state)
    for place in range(len(words)):
        score, entry = advance(lms, state, words[place].token)
        state = as_int(lms.entries[np.uint64(entry)].state)
        total = total + score
        if state == words[place].state:
            # The LM state no longer depends on the left context: use the precomputed score.
            state = as_int(words[np.uint64(len(words) - 1)].state)
            total = total + words[place].rest
            break
    if completes:
        return total + advance(lms, state, lms.models[model].end)[0], 0
    return total, state


@inlined
def replay(
    job: SearchJob, options: TranslationOptions, beam: Beam, forest: Forest, edge: int
) -> None:
    """Fill in an edge's raw columns."""
    new, raw = beam.extensions[beam.origins[edge]], forest.stateful[edge]
    last, option = beam.extensions[new.left], options.records[new.rule]
    orientation = orientation_of(last.start, last.end, new.start, new.end)
    raw[JUMP] = abs(new.start - last.end)
    if len(job.sparse.templates.records):
        sparse, leaving = options.sparse[new.rule], options.sparse[last.rule].leaving[orientation]
        for family in range(len(options.atoms.sums)):
            raw[SPARSE + family] = sparse.sums[family]
        raw[SPARSE + ORIENTATION_FAMILY] = sparse.entering[orientation] + leaving
        raw[SPARSE + BIGRAM_FAMILY] = bigram_sum(job, options, last.rule, new.rule, orientation)
    balance = options.ledger.balances[new.rule]
    found = settle(options.ledger, last.balance, balance)[1]
    raw[LOST] = cost_owed(options.ledger, balance) - found
    for column, rule in ((BEFORE + orientation, new.rule), (AFTER + orientation, last.rule)):
        raw[column] = reordering_score(job, forest.rules[rule].row, column)
    completes = job.limits.ends_sentence and new.gap == len(job.source.positions)
    for model in range(len(job.lms.models)):
        state = beam.states[new.left, model]
        words = options.words[model, option.first : option.last]
        raw[FIRST_LM + model] = score_phrase(job.lms, model, state, words, completes)[0]
