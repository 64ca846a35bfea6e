import math
import random
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np
import pytest

from hopefear.errors import InputError
from hopefear.models.alignment.links import read_pharaoh
from hopefear.models.grammar import index as indexing
from hopefear.models.grammar.extraction import extract_leaving_out, extract_rules
from hopefear.models.grammar.index import index_corpus
from hopefear.models.grammar.settings import FEATURES, GAP, GrammarSettings
from hopefear.models.rules import LINK_BASE
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, Sentences

EXACT = GrammarSettings(max_span=7, samples=0, features=tuple(FEATURES))


def rows_of(sentences):
    return [tuple(sentences.words[a:b].tolist()) for a, b in pairwise(sentences.starts)]


def sentences_of(*rows):
    words = np.array([word for row in rows for word in row], np.int32)
    return Sentences(words, np.cumsum([0, *map(len, rows)]))


def corpus_of(sources, targets, links):
    return Corpus.of(Texts.of(sources)), Corpus.of(Texts.of(targets)), read_pharaoh(links)


@pytest.fixture(scope="module")
def corpus():
    """Few words, so patterns recur; words are swapped, dropped, inserted and linked twice."""
    draw, lines = random.Random(1), []
    for length in [0, *(draw.randint(1, 10) for _ in range(70))]:
        source = draw.choices("abcde", [6, 4, 2, 1, 1], k=length)
        origins = [i for i in range(length) for _ in range(draw.choice([0, 1, 1, 1, 1, 1, 2]))]
        origins.sort(key=lambda i: i + draw.gauss(0, 0.7))
        target = [source[i].upper() if draw.random() < 0.8 else "Z" for i in origins]
        links = [(i, j) for j, i in enumerate(origins) if draw.random() < 0.9]
        links += [(i - 1, j) for i, j in links if i and draw.random() < 0.1]
        lines.append((" ".join(source), " ".join(target), " ".join(f"{i}-{j}" for i, j in links)))
    return corpus_of(*map(list, zip(*lines)))


def pairs_of(corpus):
    return list(zip(rows_of(corpus[0].sentences), rows_of(corpus[1].sentences), corpus[2]))


def naive_matches(words, settings):
    """Yield each pattern with the positions of its terminals and the spans of its gaps."""
    for first, more in product(range(len(words)), range(settings.max_symbols)):
        for rest in combinations(
            range(first + 1, min(first + settings.max_span, len(words))), more
        ):
            terminals = (first, *rest)
            gaps = [(a + 1, b) for a, b in pairwise(terminals) if b > a + 1]
            if len(gaps) <= settings.max_gaps and 1 + more + len(gaps) <= settings.max_symbols:
                symbols = {i: words[i] for i in terminals} | {a: GAP for a, _ in gaps}
                yield tuple(symbols[i] for i in sorted(symbols)), terminals, gaps


def naive_rules(pair, terminals, inner_gaps, settings):
    source, target, links = pair
    linked = {i for i, _ in links}

    def image(start, end):
        """The target span of a consistent source span, or None."""
        covered = [j for i, j in links if start <= i < end]
        if not covered or max(end - start, max(covered) + 1 - min(covered)) > settings.max_span:
            return None
        inside = all(start <= i < end for i, j in links if min(covered) <= j <= max(covered))
        return (min(covered), max(covered) + 1) if inside else None

    first, last = terminals[0], terminals[-1] + 1
    around = [x for x in product(range(first + 1), range(last, len(source) + 1)) if image(*x)]
    if not around or not linked & set(terminals):
        return
    around.sort(key=lambda span: span[1] - span[0])
    least_start, least_end = around[0]
    for left, right in product((0, 1), repeat=2):
        if (left and least_start < first) or (right and least_end > last):
            continue
        start, end = least_start - left, least_end + right
        fitting = [
            (a, b)
            for a, b in around
            if (a <= start if left else a == start) and (b >= end if right else b == end)
        ]
        if not fitting or (left and start not in linked) or (right and end - 1 not in linked):
            continue
        start, end = fitting[0]
        gaps = [(a, b) for a, b in [(start, first), *inner_gaps, (last, end)] if a < b]
        tight = gaps if settings.loose else [*gaps, (start, end)]
        forced = [x for x in [(least_start, first), (last, least_end)] if x[0] < x[1]]
        if not all(image(a, b) and {a, b - 1} <= linked for a, b in tight + forced):
            continue
        if len(gaps) > settings.max_gaps or len(gaps) + len(terminals) > settings.max_symbols:
            continue
        sources = dict(sorted([(i, source[i]) for i in terminals] + [(a, GAP) for a, _ in gaps]))
        holes = [image(*gap) for gap in gaps]
        kept = [j for j in range(*image(start, end)) if not any(a <= j < b for a, b in holes)]
        targets = {j: target[j] for j in kept} | {a: -1 - n for n, (a, _) in enumerate(holes)}
        targets = dict(sorted(targets.items()))
        inner = {(list(sources).index(i), list(targets).index(j)) for i, j in links if j in kept}
        yield tuple(sources.values()), tuple(targets.values()), frozenset(inner)


def naive_lexicon(pairs):
    counts = Counter()
    for source, target, links in pairs:
        counts.update((source[i], target[j]) for i, j in links)
        counts.update((f, None) for i, f in enumerate(source) if all(i != x for x, _ in links))
        counts.update((None, e) for j, e in enumerate(target) if all(j != x for _, x in links))
    return counts


def naive_cost(counts, words, given, pool):
    """`counts` are keyed by (word, given word)."""
    partners = [*(x for x in given if x >= 0), None]
    totals = [sum(n for (_, x), n in counts.items() if x == each) or 1 for each in partners]
    return -sum(
        math.log10(pool([counts[word, x] / total for x, total in zip(partners, totals)]))
        for word in words
        if word >= 0
    )


def naive_grammar(pairs, sentences, settings):
    """Map each rule to its scores, less those of the links, and its most frequent links."""
    wanted = {pattern for words in sentences for pattern, *_ in naive_matches(words, settings)}
    matches, sources, rules = Counter(), Counter(), defaultdict(Counter)
    for pair in pairs:
        for pattern, terminals, gaps in naive_matches(pair[0], settings):
            if pattern in wanted and matches[pattern] < (settings.samples or math.inf):
                matches[pattern] += 1
                for source, target, links in naive_rules(pair, terminals, gaps, settings):
                    sources[source] += 1
                    rules[pattern, source, target][links] += 1
    forward, grammar = naive_lexicon(pairs), {}
    reverse = Counter({(e, f): n for (f, e), n in forward.items()})
    for (pattern, source, target), links in rules.items():
        seen, sampled, order = links.total(), matches[pattern], [x for x in target if x < 0]
        if settings.drop_singletons and seen == 1 and (len(source), len(target)) != (1, 1):
            continue
        scores = [
            *map(math.log10, (sampled / seen, 1 + sampled, 1 + seen)),
            naive_cost(forward, source, target, max),
            naive_cost(reverse, target, source, max),
            sources[source] == 1,
            seen == 1,
            *map(math.log10, (sources[source] / (seen - 0.75), 1 + sources[source])),
            naive_cost(forward, source, target, lambda x: sum(x) / len(x)),
            naive_cost(reverse, target, source, lambda x: sum(x) / len(x)),
            len(order) == 1,
            len(order) == 2,
            order == [-2, -1],
        ]
        grammar[source, target] = scores, [x for x in links if links[x] == max(links.values())]
    return grammar


def table_of(grammar):
    links = [{divmod(link, LINK_BASE) for link in row} for row in rows_of(grammar.links)]
    sides = zip(rows_of(grammar.sources), rows_of(grammar.targets))
    table = dict(zip(sides, zip(grammar.scores.tolist(), links)))
    assert len(table) == len(grammar.scores), "a rule came twice"
    return table


def assert_same(grammar, naive):
    table = table_of(grammar)
    assert table.keys() == naive.keys()
    for sides, (scores, links) in table.items():
        expected, best_links = naive[sides]
        assert links in best_links
        unlinked = [
            sum(word >= 0 for word in side) - len({link[end] for link in links})
            for end, side in enumerate(sides)
        ]
        assert scores == pytest.approx([*map(float, expected), *unlinked], abs=1e-5), sides


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"max_span": 30},
        {"max_span": 4, "max_symbols": 3},
        {"max_gaps": 1, "max_symbols": 6},
        {"max_gaps": 0},
        {"loose": True},
        {"drop_singletons": True},
        {"samples": 5},
    ],
    ids=str,
)
def test_rules_and_scores_match_the_definition(corpus, changes):
    settings, pairs = replace(EXACT, **changes), pairs_of(corpus)
    index = index_corpus(*corpus, settings, Workers(1))
    sentences = [pairs[3][0], (), (0, 1, -1, 0, 2, 1, 1, 3, 0), max(x[0] for x in pairs)]
    shuffled = [pairs[row] for row in index.text.bounds[:, 0].argsort()]
    naive = naive_grammar(shuffled, sentences, settings)
    assert len(naive) > 30
    assert_same(extract_rules(index, sentences_of(*sentences), settings), naive)


@pytest.mark.parametrize("drop_singletons", [False, True])
def test_leaving_a_pair_out_equals_a_corpus_without_it(corpus, drop_singletons):
    settings, pairs = replace(EXACT, drop_singletons=drop_singletons), pairs_of(corpus)
    index = index_corpus(*corpus, settings, Workers(1))
    for row in range(6):
        naive = naive_grammar(pairs[:row] + pairs[row + 1 :], [pairs[row][0]], settings)
        assert_same(extract_leaving_out(index, row, settings), naive)


def test_a_pair_is_taken_out_only_of_the_samples_that_hold_it():
    corpus = corpus_of(["a"] * 9, ["A"] * 9, ["0-0"] * 9)
    settings = GrammarSettings(samples=4)
    index = index_corpus(*corpus, settings, Workers(1))
    counts = [10 ** extract_leaving_out(index, row, settings).scores[0, 2] - 1 for row in range(9)]
    assert sorted(counts) == pytest.approx([3] * 4 + [4] * 5, abs=1e-4)


def test_patterns_with_equal_checks_stay_apart():
    # 2,000 patterns that open with the same two words share some of the 65,536 checks.
    lines = [f"a b c{number}" for number in range(2000)]
    corpus = corpus_of(lines, lines, ["0-0 1-1 2-2"] * len(lines))
    settings = GrammarSettings(max_gaps=0)
    index = index_corpus(*corpus, settings, Workers(1))
    entries = index.entries[index.entries["shape"] == 2]
    assert len(set(entries["check"])) < len(entries)
    table = table_of(extract_rules(index, corpus[0].sentences, settings))
    assert all(source == target for source, target in table)
    assert sum(len(source) == 3 for source, _ in table) == len(lines)


@pytest.mark.parametrize("limit", [1, 3])
def test_the_limit_keeps_the_most_frequent_translations(corpus, limit):
    index, tables = index_corpus(*corpus, EXACT, Workers(1)), []
    for settings in (EXACT, replace(EXACT, max_translations=limit)):
        tables.append(table_of(extract_rules(index, corpus[0].sentences, settings)))
    assert all(tables[0][sides] == rule for sides, rule in tables[1].items())
    full, kept = defaultdict(list), defaultdict(list)
    for counts, table in zip((full, kept), tables):
        for (source, _), (scores, _) in table.items():
            counts[source].append(scores[2])
    assert len(tables[1]) < len(tables[0])
    assert all(sorted(kept[source]) == sorted(full[source])[-limit:] for source in full)


def test_results_depend_on_neither_batch_nor_shards_nor_threads(corpus, monkeypatch):
    settings = replace(EXACT, samples=10, max_translations=2)
    index, sentences = index_corpus(*corpus, settings, Workers(1)), corpus[0].sentences
    monkeypatch.setattr(indexing, "_SHARD_POSITIONS", 20)
    other = index_corpus(*corpus, settings, Workers(3))
    assert other.entries.tobytes() == index.entries.tobytes()
    batch, union = table_of(extract_rules(index, sentences, settings)), {}
    for words in rows_of(sentences):
        alone = table_of(extract_rules(other, sentences_of(words), settings))
        assert all(batch[sides] == rule for sides, rule in alone.items())
        union |= alone
    assert union == batch


@pytest.mark.parametrize("links", ["", "0-0"])
@pytest.mark.parametrize("sentences", [[], [()], [(-1, -1)], [(1, 7)]])
def test_nothing_to_extract(links, sentences):
    index = index_corpus(*corpus_of(["a b"], ["A"], [links]), EXACT, Workers(1))
    grammar = extract_rules(index, sentences_of(*sentences), EXACT)
    assert grammar.scores.shape == (0, 16)


def test_more_samples_than_an_entry_can_count_are_refused():
    with pytest.raises(InputError, match="samples"):
        GrammarSettings(samples=1 << 16)
