"""From a sentence to its forest, with a Hiero model.

Rules fill the spans up to a limit, and glue joins those from left to right, so time is linear in
a sentence's length. A glued item has its whole left context, and so needs no left state.
"""

import math

from hopefear.models.layout import FIRST_LM, LOST, SPARSE
from hopefear.models.lm.automaton import LanguageModels
from hopefear.runtime.arrays import Record
from hopefear.runtime.kernel import as_int, frequent, inlined, shared
from hopefear.search.beam import (
    NONE,
    begin,
    close_group,
    is_below_threshold,
    link_forest,
    open_group,
)
from hopefear.search.forest import COPIED, GIVEN, GLUED, START, Forest
from hopefear.search.heap import sort_descending
from hopefear.search.hiero.chart import Chart, cell_at, clear, find_matches, items_of
from hopefear.search.hiero.cubes import (
    CubeRule,
    combine_balances,
    combine_states,
    priority_of,
    walk,
)
from hopefear.search.hiero.fragments import begin_sentence, state_width
from hopefear.search.job import FULL, UNREACHABLE, SearchJob
from hopefear.search.lost_words import cost_owed, enter_rule
from hopefear.search.rule_choice import add_rule, next_symbol
from hopefear.search.sparse_features import Application, application_of, sparse_score
from hopefear.search.zones import allows_gaps

# The forest's first rules. Only the joins after the first count as glue, as in cdec.
_START_RULE, _FIRST_GLUE_RULE, _GLUE_RULE, _BUILT_IN_RULES = range(4)


def new_buffers(lms: LanguageModels, forest: Forest) -> Chart:
    return Chart.empty(len(forest.edges), len(lms.models), state_width(lms))


@frequent
def decode(job: SearchJob, chart: Chart, forest: Forest) -> int:
    """Return the number of nodes, or FULL or UNREACHABLE."""
    words, beam = len(job.source.positions), chart.beam
    if not clear(job, chart):
        return FULL
    begin(beam)
    beam.extensions[0].group_start = NONE
    for model in range(len(job.lms.models)):
        begin_sentence(job.lms, model, beam.states[0, model * chart.width[0] :])
    no_words, beam.status[0].rules, chart.glued[0] = job.source.given[:0], _BUILT_IN_RULES, 0
    add_rule(job, forest, _START_RULE, START, 0, no_words, 0)
    add_rule(job, forest, _FIRST_GLUE_RULE, START, 2, no_words, 0)
    per_glue = add_rule(job, forest, _GLUE_RULE, GLUED, 2, no_words, 0)
    for rule in range(_BUILT_IN_RULES):
        chart.ledger.balances[rule] = 0
    for start in range(words - 1, -1, -1):
        if not find_matches(job, chart, start):
            return FULL
        for end in range(start + 1, min(start + job.limits.span, words) + 1):
            if not _fill_cell(job, chart, forest, start, end):
                return FULL
    for end in range(1, words + 1):
        if not _glue(job, chart, forest, end, per_glue):
            return FULL
    if chart.glued[words] == NONE:
        return UNREACHABLE
    nodes = link_forest(beam, chart.glued[words], forest)
    open_group(beam)
    for edge in range(forest.nodes[nodes - 1].last):
        _replay(job, chart, forest, edge)
    return nodes


@shared
def _fill_cell(job: SearchJob, chart: Chart, forest: Forest, start: int, end: int) -> bool:
    """False if there is no room."""
    beam, count, number = chart.beam, 0, chart.by_end[end - start]
    open_group(beam)
    while number != NONE:
        match = chart.matches[number]
        left, right = _tails(job, chart, match)
        if not match.left_end or (left != NONE and _may_apply(job, start, match)):
            priority = priority_of(beam, left) + priority_of(beam, right)
            chart.corners[count].key = chart.ranking[match.first].key + priority
            chart.corners[count].index, count = number, count + 1
        number = match.next
    sort_descending(chart.corners, count)
    for at in range(count):
        if is_below_threshold(beam, chart.corners[at].key):
            break
        if not _walk_cube(job, chart, forest, start, chart.matches[chart.corners[at].index]):
            return False
    position = job.source.positions[start]
    if end - start == position.length and (position.pass_through or not count):
        row = GIVEN if position.fixed else COPIED
        words = job.source.given[position.first : position.last]
        rule = as_int(beam.status[0].rules)
        if rule + next_symbol(forest, rule) + len(words) + 1 >= len(forest.symbols):
            return False
        beam.status[0].rules = rule + 1
        score = add_rule(job, forest, rule, row, 0, words, start)
        applied = Application(row, start, end, 0, 0, 0, 0)
        score += enter_rule(job, chart.ledger, rule, applied, words)
        walk(job, chart, CubeRule(rule, words, score, math.inf, applied, NONE, NONE, False))
    first = beam.status[0].extensions
    chart.cells[cell_at(job, start, end)] = first if beam.status[0].candidates else NONE
    return close_group(job.limits, beam)


@inlined
def _may_apply(job: SearchJob, start: int, match: Record) -> bool:
    return not job.limits.has_structure or allows_gaps(job.source.positions, start, match)


@inlined
def _tails(job: SearchJob, chart: Chart, match: Record) -> tuple[int, int]:
    left = items_of(job, chart, match.left_start, match.left_end)
    return left, items_of(job, chart, match.right_start, match.right_end)


@inlined
def _walk_cube(job: SearchJob, chart: Chart, forest: Forest, start: int, match: Record) -> bool:
    status = chart.beam.status[0]
    targets = job.rules.targets
    end = as_int(match.end)
    left, right = _tails(job, chart, match)
    priority = priority_of(chart.beam, left) + priority_of(chart.beam, right)
    left_gap = as_int(match.left_start), as_int(match.left_end)
    right_gap = as_int(match.right_start), as_int(match.right_end)
    for rank in range(match.first, match.last):
        upper_bound = chart.ranking[rank].key
        row = as_int(chart.ranking[rank].index)
        prepared = chart.prepared[rank]
        if is_below_threshold(chart.beam, upper_bound + priority):
            break
        symbols = targets.words[targets.starts[row] : targets.starts[row + 1]]
        applied = Application(row, start, end, left_gap[0], left_gap[1], right_gap[0], right_gap[1])
        if prepared.rule == NONE:
            needed = status.rules + next_symbol(forest, status.rules) + len(symbols)
            if needed >= len(forest.symbols):
                return False
            prepared.score = add_rule(job, forest, status.rules, row, 0, symbols, start)
            prepared.score += enter_rule(job, chart.ledger, status.rules, applied, symbols)
            prepared.rule, status.rules = status.rules, status.rules + 1
        rule, score = prepared.rule, prepared.score
        walk(job, chart, CubeRule(rule, symbols, score, upper_bound, applied, left, right, False))
    return True


@inlined
def _glue(job: SearchJob, chart: Chart, forest: Forest, end: int, per_glue: float) -> bool:
    beam, count, corners = chart.beam, 0, chart.corners
    open_group(beam)
    for start in range(max(end - job.limits.span, 0), end):
        left = chart.glued[start]
        right = items_of(job, chart, start, end)
        if left != NONE and right != NONE:
            corners[count].key = priority_of(beam, left) + priority_of(beam, right)
            corners[count].index, count = start, count + 1
    sort_descending(corners, count)
    for at in range(count):
        start = corners[at].index
        rule, score = _GLUE_RULE if start else _FIRST_GLUE_RULE, per_glue if start else 0.0
        left = as_int(chart.glued[start])
        right = items_of(job, chart, start, end)
        symbols = forest.symbols[forest.rules[rule].first : forest.rules[rule].last]
        applied = Application(GLUED, 0, end, 0, 0, 0, 0)
        walk(job, chart, CubeRule(rule, symbols, score, score, applied, left, right, True))
    chart.glued[end] = beam.status[0].extensions if beam.status[0].candidates else NONE
    return close_group(job.limits, beam)


@inlined
def _replay(job: SearchJob, chart: Chart, forest: Forest, edge: int) -> None:
    extension, raw = chart.beam.extensions[chart.beam.origins[edge]], forest.stateful[edge]
    symbols = forest.symbols[forest.rules[extension.rule].first : forest.rules[extension.rule].last]
    if extension.rule != _START_RULE:
        completes = extension.rule < _BUILT_IN_RULES and extension.end == len(job.source.positions)
        combine_states(job, chart, symbols, extension.left, extension.right, completes)
        for model in range(len(chart.lm_scores)):
            raw[FIRST_LM + model] = chart.lm_scores[model]
        found = combine_balances(chart, extension.rule, extension.left, extension.right)[1]
        raw[LOST] = cost_owed(chart.ledger, chart.ledger.balances[extension.rule]) - found
    if extension.rule >= _BUILT_IN_RULES and len(job.sparse.templates.records):
        sparse_score(job, application_of(forest, edge), symbols, chart.atoms, False)
        for family in range(len(chart.atoms.sums)):
            raw[SPARSE + family] = chart.atoms.sums[family]
