"""The grammar of some sentences."""

import sys
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.grammar.bitext import Bitext
from hopefear.models.grammar.index import CorpusIndex
from hopefear.models.grammar.lexicon import NOTHING_LEFT_OUT, count_links, lexical_probabilities
from hopefear.models.grammar.occurrences import BEFORE, RULE, inner_link, target_symbol
from hopefear.models.grammar.patterns import Shapes
from hopefear.models.grammar.scoring import score_rules
from hopefear.models.grammar.settings import GAP, GrammarSettings
from hopefear.models.grammar.tallies import count_rules
from hopefear.models.rules import Rules
from hopefear.runtime.arrays import Records, Singles, starts_of
from hopefear.runtime.kernel import as_int, kernel
from hopefear.text.vocabulary import Sentences, Vocabulary


class Grammar(NamedTuple):
    """`Rules` without their vocabularies. Within a rule, links are in order of their targets."""

    sources: Sentences
    targets: Sentences
    links: Sentences
    names: list[str]
    scores: Singles

    def rules(self, source: Vocabulary, target: Vocabulary) -> Rules:
        return Rules(source, target, *self, np.empty((len(self.scores), 0), np.float32))


def extract_leaving_out(index: CorpusIndex, row: int, settings: GrammarSettings) -> Grammar:
    """Return the rules for a sentence of the corpus, as the other pairs would give them.

    Where a pattern was sampled, the pair's matches leave the sample and none take their place.
    """
    start, end, low, high = index.text.bounds[row].tolist()
    sentence = Sentences(index.text.source[start:end], np.array([0, end - start]))
    left_out = start, count_links(index.text, start, end, low, high)
    return extract_rules(index, sentence, settings, left_out)


def extract_rules(
    index: CorpusIndex,
    sentences: Sentences,
    settings: GrammarSettings,
    left_out: tuple[int, Records] = (0, NOTHING_LEFT_OUT),
) -> Grammar:
    """Return, once each, the rules whose patterns match within the span limit in some sentence."""
    left_out_start, left_out_links = left_out
    limit = settings.max_translations or sys.maxsize
    rules = count_rules(index, sentences, limit, left_out_start)
    starts = [starts_of(rules[size]) for size in ("source_length", "target_length", "link_count")]
    sources, targets, links = (Sentences(np.full(x[-1], GAP, np.int32), x) for x in starts)
    _copy_rules(index.text, index.shapes, rules, sources, targets, links)
    lexical = lexical_probabilities(index.lexicon, left_out_links, sources, targets)
    columns = score_rules(rules, lexical, (sources, targets, links), settings.features)
    scores = np.stack(list(columns.values()), 1, dtype=np.float32)
    return Grammar(sources, targets, links, list(columns), scores)


@kernel
def _copy_rules(
    text: Bitext,
    shapes: Shapes,
    rules: Annotated[Records, RULE],
    sources: Sentences,
    targets: Sentences,
    links: Sentences,
) -> None:
    link_count = 0
    for row, rule in enumerate(rules):
        shape = as_int(rule.shape)
        first = sources.starts[row] + (rule.edges & BEFORE)
        while shape >= 0:
            record = shapes.records[shape]
            last_word = text.source[rule.position + record.width - 1]
            sources.words[first + record.symbols - 1] = last_word
            shape = record.parent
        at = as_int(rule.low)
        for place in range(rule.target_length):
            symbol, following = target_symbol(text, rule, at)
            targets.words[targets.starts[row] + place] = symbol
            if symbol >= 0:
                for link in range(text.link_starts[at], text.link_starts[following]):
                    links.words[link_count] = inner_link(text, shapes, rule, link, place)
                    link_count += 1
            at = following
