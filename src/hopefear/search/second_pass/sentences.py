"""The second pass of a model of sentences, on a batch of the decoder's lists."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from itertools import count as count_from

import numpy as np

from hopefear.runtime.arrays import owners_of, places_in_rows
from hopefear.search.second_pass.admission import Demands, fixed_targets, masks_of
from hopefear.search.second_pass.evidence import agreement, lost_words
from hopefear.search.second_pass.ranking import Passage, Rival, SecondPass, Tokens
from hopefear.search.second_pass.weights import AGREEMENT, temperature
from hopefear.search.speller import Speller
from hopefear.search.tokens import token_lists
from hopefear.search.traces import BorrowedTrace, Trace
from hopefear.search.translations import Translations, whole_words
from hopefear.text.protection.restoring import spans_of
from hopefear.text.store import Texts
from hopefear.text.vocabulary import split_tokens

CANDIDATES = 30  # of the decoder's, per line


def rescored(second_pass: SecondPass, batch: Translations, count: int) -> Translations:
    """Each line's best `count`, with the second pass's features and scores."""
    speller = batch.sources.speller
    outputs = _tuples(speller.tokens(batch.words))
    lists = [outputs[first:end] for first, end in pairwise(batch.starts.tolist())]
    passages, lines, barriers = _passages(batch, lists)
    _add_proposals(second_pass, batch, passages, lines)
    agreeing = agreement(passages) if AGREEMENT in second_pass.weights else None
    pool = max(count, CANDIDATES) if second_pass.outside else count
    ranking = second_pass.rank(passages, lines, pool, agreeing)
    owners = owners_of(ranking.starts)
    joined = [_joined(x, barriers[line]) for x, line in zip(ranking.outputs, owners.tolist())]
    speller, words = speller.numbering(joined)
    rows = np.arange(len(joined))
    if second_pass.outside:
        sources = [each.line for each in speller.masked] or list(speller.lines)
        texts = list(speller.text(words, owners))
        ranking, rows = second_pass.with_outside(ranking, sources, texts)
    traces = []
    if batch.traces:
        listed = [dict(zip(x, count_from(first))) for x, first in zip(lists, batch.starts.tolist())]
        traces = [_trace(batch, listed[owners[x]], joined[x]) for x in rows.tolist()]
    found = Translations(
        replace(batch.sources, speller=speller),
        ranking.starts,
        words.select(rows),
        list(second_pass.weights),
        ranking.features,
        ranking.scores,
        temperature(second_pass.weights),
        ranking.tiers,
        traces,
    )
    return found.take(np.flatnonzero(places_in_rows(found.starts) < count))


def _passages(
    batch: Translations, lists: list[list[Tokens]]
) -> tuple[list[Passage], list[range], list[Tokens]]:
    """Cut the lines where no word may cross. Also return each line's passages, and those marks."""
    speller = batch.sources.speller
    sources = _tuples(speller.model.source_text.encode_source(speller.lines))
    scores, tiers = (batch.scores / batch.weight_norm).tolist(), batch.tiers.tolist()
    passages: list[Passage] = []
    lines, barriers = [], []
    for line, (outputs, first) in enumerate(zip(lists, batch.starts.tolist())):
        cut = _cutter(speller, line)
        own = [Passage(source, {}) for source in cut(sources[line])[0]]
        for row, output in enumerate(outputs, first):
            # Passages hardly affect one another, so a rival scores as the best line that has it.
            for passage, tokens in zip(own, cut(output)[0], strict=True):
                passage.rivals.setdefault(tokens, Rival(scores[row], tiers[row]))
        lines.append(range(len(passages), len(passages) + len(own)))
        barriers.append(cut(outputs[0])[1])
        passages += own
    return passages, lines, barriers


def _cutter(speller: Speller, line: int) -> Callable[[Tokens], tuple[list[Tokens], Tokens]]:
    if not (speller.masked and any(span.is_barrier for span in speller.masked[line].spans)):
        return lambda tokens: ([tokens], ())

    def cut(tokens: Tokens) -> tuple[list[Tokens], Tokens]:
        masks = masks_of(speller.model, tokens)
        spans = zip(masks, spans_of(masks.values(), speller.masked[line]))
        cuts = [at for at, span in spans if span.is_barrier]
        parts = [tokens[low + 1 : high] for low, high in pairwise([-1, *cuts, len(tokens)])]
        return parts, tuple(tokens[at] for at in cuts)

    return cut


def _add_proposals(
    second_pass: SecondPass, batch: Translations, passages: list[Passage], lines: list[range]
) -> None:
    if second_pass.ensemble is None:
        return
    model = batch.sources.speller.model
    proposals = second_pass.proposals([each.source for each in passages])
    for own, targets in zip(lines, fixed_targets(batch.sources)):
        for at in own:
            source, rivals = passages[at]
            demands, best = Demands.of(model, list(rivals), targets), next(iter(rivals))
            new = [x for x in proposals[at] if x not in rivals and demands.are_met(x)]
            allowed, *costs = lost_words(model, source, [best, *new])
            for tokens, cost in zip(new, costs):
                if not whole_words(cost - allowed):
                    rivals[tokens] = Rival(None, lost=cost - allowed)


def _joined(parts: Sequence[Tokens], barriers: Iterable[str]) -> Tokens:
    return (*parts[0], *chain.from_iterable((x, *part) for x, part in zip(barriers, parts[1:])))


def _trace(batch: Translations, rows: dict[Tokens, int], output: Tokens) -> Trace:
    """`rows` has the decoder's outputs for the line, best first."""
    if output in rows:
        return batch.traces[rows[output]]
    best, row = next(iter(rows.items()))
    return BorrowedTrace(batch.traces[row], best, output)


def _tuples(spaced: Texts) -> list[Tokens]:
    return list(map(tuple, token_lists(*split_tokens(spaced))))
