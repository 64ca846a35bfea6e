"""What sparse features add to translation options. Dense models never compile it."""

from hopefear.models.layout import SPARSE
from hopefear.models.rules import ORIENTATIONS
from hopefear.models.sparse_templates import BIGRAM, ENTERING, LEAVING, ORIENTATION_FAMILY
from hopefear.runtime.arrays import Int32Array
from hopefear.runtime.kernel import frequent, inlined
from hopefear.search.forest import Forest
from hopefear.search.job import SearchJob
from hopefear.search.phrase.options import TranslationOptions, rank_options, span_at
from hopefear.search.sparse_features import (
    Application,
    as_previous,
    has_kinds,
    orientation_score,
    sparse_score,
    state_of,
)


@frequent
def add_sparse_scores(job: SearchJob, options: TranslationOptions, forest: Forest) -> None:
    length = len(job.source.positions)
    for start in range(length):
        for end in range(start + 1, min(start + options.max_span[0], length) + 1):
            span = span_at(options, start, end - start)
            for at in range(span.first, span.last):
                applied = Application(forest.rules[at].row, start, end, 0, 0, 0, 0)
                words = forest.symbols[options.records[at].first : options.records[at].last]
                _add_scores(job, applied, words, at, options)
    rank_options(options, length)


@inlined
def _add_scores(
    job: SearchJob, applied: Application, words: Int32Array, at: int, options: TranslationOptions
) -> None:
    option, raw, atoms = options.records[at], options.sparse[at], options.atoms
    same_span = at > span_at(options, applied.start, applied.end - applied.start).first
    score = sparse_score(job, applied, words, atoms, same_span)
    option.score += score
    option.estimate += score
    option.upper_bound += score
    for family in range(len(atoms.sums)):
        raw.sums[family] = atoms.sums[family]
    if same_span and job.sparse.templates.facts[0].orients_by_span:
        for orientation in range(ORIENTATIONS):
            raw.entering[orientation] = options.sparse[at - 1].entering[orientation]
            raw.leaving[orientation] = options.sparse[at - 1].leaving[orientation]
    else:
        as_previous(job.sparse, atoms)
        for orientation in range(ORIENTATIONS):
            raw.entering[orientation] = orientation_score(job.sparse, ENTERING, orientation, atoms)
            raw.leaving[orientation] = orientation_score(job.sparse, LEAVING, orientation, atoms)
    weight = job.weights.stateful[SPARSE + ORIENTATION_FAMILY]
    for orientation in range(ORIENTATIONS):
        option.before[orientation] += weight * raw.entering[orientation]
        option.after[orientation] += weight * raw.leaving[orientation]
    option.after_hash = state_of(job.sparse, atoms, option.after_hash)
    if has_kinds(job.sparse, BIGRAM, BIGRAM):
        for reading in job.sparse.templates.readings:
            options.atom_hashes[at, reading.atom] = atoms.hashes[reading.atom]
