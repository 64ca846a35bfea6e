"""From a sentence to its forest, with a Hiero model.

Rules fill the spans up to a limit, and glue joins those from left to right, so time is linear in
a sentence's length. A glued item has its whole left context, and so needs no left state.
"""

import math

from hopefear.models.layout import SPARSE
from hopefear.models.lm.automaton import LanguageModels
from hopefear.runtime.arrays import Record
from hopefear.runtime.kernel import as_int, inlined, kernel, shared
from hopefear.search.beam import NONE, begin, close_group, is_below_floor, link_forest, open_group
from hopefear.search.forest import COPIED, GIVEN, GLUED, OPENING, Forest
from hopefear.search.heap import sort_descending
from hopefear.search.hiero.chart import Chart, cell_at, clear, find_matches, items_of
from hopefear.search.hiero.cubes import Layer, combine_states, outlook_of, walk
from hopefear.search.hiero.fragments import begin_sentence, state_width
from hopefear.search.job import Job
from hopefear.search.rule_choice import add_rule, next_symbol
from hopefear.search.sparse_features import Application, application_of, sparse_score
from hopefear.search.workspace import FULL, UNREACHABLE

# The forest's first rules. Only the joins after the first count as glue, as in cdec.
_START, _FIRST_GLUE, _GLUE, _FIXED_RULES = range(4)


def new_space(lms: LanguageModels, forest: Forest) -> Chart:
    return Chart.empty(len(forest.edges), len(lms.models), state_width(lms))


@kernel
def decode(job: Job, chart: Chart, forest: Forest) -> int:
    """Return the number of nodes, or FULL or UNREACHABLE."""
    words, beam = len(job.source.positions), chart.beam
    if not clear(job, chart):
        return FULL
    begin(beam)
    beam.extensions[0].from_word = NONE
    for model in range(len(job.lms.models)):
        begin_sentence(job.lms, model, beam.states[0, model * chart.width[0] :])
    nothing, beam.tally[0].rules, chart.glued[0] = job.source.given[:0], _FIXED_RULES, 0
    add_rule(job, forest, _START, OPENING, 0, nothing, 0)
    add_rule(job, forest, _FIRST_GLUE, OPENING, 2, nothing, 0)
    per_glue = add_rule(job, forest, _GLUE, GLUED, 2, nothing, 0)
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
def _fill_cell(job: Job, chart: Chart, forest: Forest, start: int, end: int) -> bool:
    """False if there is no room."""
    beam, count, number = chart.beam, 0, chart.by_end[end - start]
    open_group(beam)
    while number != NONE:
        match = chart.matches[number]
        left, right = _tails(job, chart, match)
        if left != NONE or not match.left_end:
            outlook = outlook_of(beam, left) + outlook_of(beam, right)
            chart.corners[count].key = chart.ranking[match.first].key + outlook
            chart.corners[count].which, count = number, count + 1
        number = match.next
    sort_descending(chart.corners, count)
    for at in range(count):
        if is_below_floor(beam, chart.corners[at].key):
            break
        if not _walk_cube(job, chart, forest, start, chart.matches[chart.corners[at].which]):
            return False
    position = job.source.positions[start]
    if end - start == position.length and (position.passes or not count):
        row = GIVEN if position.fixed else COPIED
        words = job.source.given[position.first : position.last]
        rule = as_int(beam.tally[0].rules)
        if rule + next_symbol(forest, rule) + len(words) + 1 >= len(forest.symbols):
            return False
        beam.tally[0].rules = rule + 1
        score = add_rule(job, forest, rule, row, 0, words, start)
        use = Application(row, start, end, 0, 0, 0, 0)
        layer = Layer(rule, score, math.inf, use, NONE, NONE, False)
        walk(job, chart, layer, words, forest.stateful[0])
    first = beam.tally[0].extensions
    chart.cells[cell_at(job, start, end)] = first if beam.tally[0].cells else NONE
    return close_group(job.limits, beam)


@inlined
def _tails(job: Job, chart: Chart, match: Record) -> tuple[int, int]:
    left = items_of(job, chart, match.left_start, match.left_end)
    return left, items_of(job, chart, match.right_start, match.right_end)


@inlined
def _walk_cube(job: Job, chart: Chart, forest: Forest, start: int, match: Record) -> bool:
    tally = chart.beam.tally[0]
    targets = job.rules.targets
    end = as_int(match.end)
    left, right = _tails(job, chart, match)
    outlook = outlook_of(chart.beam, left) + outlook_of(chart.beam, right)
    gaps = (
        as_int(match.left_start),
        as_int(match.left_end),
        as_int(match.right_start),
        as_int(match.right_end),
    )
    for rank in range(match.first, match.last):
        estimate = chart.ranking[rank].key
        row = as_int(chart.ranking[rank].which)
        prepared = chart.prepared[rank]
        if is_below_floor(chart.beam, estimate + outlook):
            break
        symbols = targets.words[targets.starts[row] : targets.starts[row + 1]]
        if prepared.rule == NONE:
            if tally.rules + next_symbol(forest, tally.rules) + len(symbols) >= len(forest.symbols):
                return False
            prepared.score = add_rule(job, forest, tally.rules, row, 0, symbols, start)
            prepared.rule, tally.rules = tally.rules, tally.rules + 1
        use = Application(row, start, end, gaps[0], gaps[1], gaps[2], gaps[3])
        layer = Layer(prepared.rule, prepared.score, estimate, use, left, right, False)
        walk(job, chart, layer, symbols, forest.stateful[0])
    return True


@inlined
def _glue(job: Job, chart: Chart, forest: Forest, end: int, per_glue: float) -> bool:
    beam, count, corners = chart.beam, 0, chart.corners
    open_group(beam)
    for start in range(max(end - job.limits.span, 0), end):
        left = chart.glued[start]
        right = items_of(job, chart, start, end)
        if left != NONE and right != NONE:
            corners[count].key = outlook_of(beam, left) + outlook_of(beam, right)
            corners[count].which, count = start, count + 1
    sort_descending(corners, count)
    for at in range(count):
        start = corners[at].which
        rule, score = _GLUE if start else _FIRST_GLUE, per_glue if start else 0.0
        left = as_int(chart.glued[start])
        right = items_of(job, chart, start, end)
        symbols = forest.symbols[forest.rules[rule].first : forest.rules[rule].last]
        use = Application(GLUED, 0, end, 0, 0, 0, 0)
        layer = Layer(rule, score, score, use, left, right, True)
        walk(job, chart, layer, symbols, forest.stateful[0])
    chart.glued[end] = beam.tally[0].extensions if beam.tally[0].cells else NONE
    return close_group(job.limits, beam)


@inlined
def _replay(job: Job, chart: Chart, forest: Forest, edge: int) -> None:
    own, raw = chart.beam.extensions[chart.beam.origins[edge]], forest.stateful[edge]
    symbols = forest.symbols[forest.rules[own.rule].first : forest.rules[own.rule].last]
    if own.rule != _START:
        completes = own.rule < _FIXED_RULES and own.end == len(job.source.positions)
        combine_states(job, chart, symbols, own.left, own.right, completes, raw)
    if own.rule >= _FIXED_RULES:
        raw[SPARSE] = sparse_score(job, application_of(forest, edge), symbols, chart.atoms)
