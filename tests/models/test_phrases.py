"""Phrase extraction against its definition, and against the tables that Moses made."""

import gzip
import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest

from hopefear.errors import InputError
from hopefear.files.parallel_corpus import read_parallel
from hopefear.models.alignment.links import read_pharaoh
from hopefear.models.foreign.moses_writer import write_moses_tables
from hopefear.models.phrases import extraction, lexicon
from hopefear.models.phrases.extraction import extract_phrases
from hopefear.models.phrases.settings import FEATURES, PhraseSettings
from hopefear.models.rules import LINK_BASE
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus

LONGEST = 4
EVERYTHING = PhraseSettings(LONGEST, features=tuple(FEATURES.keys() - {"omissions", "pieces"}))


@pytest.fixture(autouse=True)
def _small_shards(request, monkeypatch):
    if "data" not in request.fixturenames:
        monkeypatch.setattr(extraction, "_WORDS_PER_SHARD", 100)
        monkeypatch.setattr(lexicon, "_POSITIONS_AT_A_TIME", 100)


def invented(seed):
    """Few words and noisy links, so that pairs recur with rival inner alignments."""
    words, noise, rows = np.random.default_rng(0), np.random.default_rng(seed), []
    for _ in range(250):
        source, target = (tuple(words.choice(list(x), words.integers(8))) for x in ("abcd", "xyz"))
        cells = product(range(len(source)), range(len(target)))
        links = {(i, j) for i, j in cells if noise.random() < 0.7 * 0.15 ** abs(i - j)}
        rows.append((source, target, links))
    return rows


def word_class(word):
    return ord(word[0]) % 2


def extract(*versions, settings=EVERYTHING, threads=2):
    sides = [Corpus.of(Texts.of(" ".join(row[side]) for row in versions[0])) for side in (0, 1)]
    alignments = [
        read_pharaoh([" ".join(f"{i}-{j}" for i, j in row[2]) for row in rows]) for rows in versions
    ]
    classes = tuple(np.array([*map(word_class, side.vocabulary)], np.int32) for side in sides)
    return extract_phrases(*sides, alignments, settings, Workers(threads), classes)


def table(rules):
    """Map each pair to its inner links, and to its scores followed by its reordering scores."""

    def rows(ragged, item):
        return [tuple(map(item, row)) for row in np.split(ragged.words, ragged.starts[1:-1])]

    sources = rows(rules.sources, rules.source_vocabulary.__getitem__)
    targets = rows(rules.targets, rules.target_vocabulary.__getitem__)
    links = rows(rules.links, lambda link: divmod(link, LINK_BASE))
    scores = np.hstack([rules.scores, rules.reordering]).tolist()
    found = dict(zip(zip(sources, targets), zip(links, scores)))
    assert len(found) == len(rules)
    return found


def naive_occurrences(rows):
    for source, target, links in rows:
        corners = links | {(-1, -1), (len(source), len(target))}

        def orientation(monotone, swap, corners=corners):
            return {(1, 0): 0, (0, 1): 1}.get((monotone in corners, swap in corners), 2)

        spans = (combinations(range(len(side) + 1), 2) for side in (source, target))
        for (s, t), (u, v) in product(*spans):
            inner = tuple(sorted((i - s, j - u) for i, j in links if s <= i < t and u <= j < v))
            closed = all((s <= i < t) == (u <= j < v) for i, j in links)
            if inner and closed and max(t - s, v - u) <= LONGEST:
                before = orientation((s - 1, u - 1), (t, u - 1))
                yield source[s:t], target[u:v], inner, before, orientation((t, v), (s - 1, v))


def naive_lexicon(rows, side):
    """Return p(word of this side | word of the other, or None)."""
    counts, totals = Counter(), Counter()
    for *words, links in rows:
        produced, other = words[side], words[1 - side]
        pairs = [(produced[link[side]], other[link[1 - side]]) for link in links]
        pairs += [(x, None) for at, x in enumerate(produced) if all(y[side] != at for y in links)]
        pairs += [(None, x) for at, x in enumerate(other) if all(y[1 - side] != at for y in links)]
        counts.update(pairs)
        totals.update(given for _, given in pairs)
    return lambda word, given: counts[word, given] / totals[given]


def partners(inner, side, length):
    return [sorted(link[1 - side] for link in inner if link[side] == at) for at in range(length)]


def naive_table(*versions, prior=0):
    rows, copies = [row for rows in versions for row in rows], len(versions)
    variants, turns, templates = defaultdict(Counter), defaultdict(lambda: np.zeros(6)), Counter()
    for *pair, inner, before, after in naive_occurrences(rows):
        variants[tuple(pair)][inner] += 1
        classes = [tuple(map(word_class, phrase)) for phrase in pair]
        templates.update([(*classes, inner), *enumerate(classes)])
        for key in (tuple(pair), *enumerate(pair), "all"):
            turns[key][[before, 3 + after]] += 1 / copies
    count = {key: each[:3].sum() for key, each in turns.items()}
    seen = {pair: math.ceil(count[pair] - 1e-9) for pair in variants}
    rivals = Counter(key for pair in variants for key in enumerate(pair))
    n = Counter(seen.values())
    y = n[1] / (n[1] + 2 * n[2])
    discounts = {k: min(k - (k + 1) * y * n[k + 1] / n[k], k - 0.1) for k in (1, 2, 3)}
    lexicons = [naive_lexicon(rows, side) for side in (0, 1)]
    overall = (turns["all"] * copies + 1) / (count["all"] * copies + 3)

    def row(pair):
        phrases, votes = list(enumerate(pair)), variants[pair]
        best = [max(votes, key=lambda x: (votes[x], partners(x, k, len(pair[k])))) for k in (0, 1)]
        shared = rivals[phrases[0]] * rivals[phrases[1]] / len(variants)
        smoothed = (seen[pair] + discounts[min(seen[pair], 3)] * (shared - 1)) / seen[pair]
        classes = [tuple(map(word_class, phrase)) for phrase in pair]
        scores = defaultdict(list)
        for side, phrase in phrases:
            weight, other = lexicons[side], pair[1 - side]
            linked = zip(phrase, partners(best[side], side, len(phrase)))
            means = [
                np.mean([weight(x, other[i]) for i in each] or weight(x, None))
                for x, each in linked
            ]
            unlinked = [not each for each in partners(best[1], side, len(phrase))]
            scores["moses"] += np.log(
                [count[pair] * smoothed / count[phrases[1 - side]], np.prod(means)]
            ).tolist()
            scores["frequencies"].append(math.log(count[side, phrase]))
            template = templates[*classes, best[1]] / templates[1 - side, classes[1 - side]]
            scores["templates"].append(math.log(template))
            model1 = [np.mean([weight(x, given) for given in (None, *other)]) for x in phrase]
            scores["lexicon"].append(np.log(model1).sum())
            scores["unlinked"].append(sum(unlinked))
            scores["edges"].append(unlinked[0] + unlinked[-1])
        scores["counts"] = [seen[pair] == 1, seen[pair] == 2, math.log(count[pair])]
        backoff = sum((turns[x] + prior * overall) / (count[x] + prior) for x in phrases)
        added = prior * backoff if prior else np.full(6, 0.5)
        reordering = np.log((turns[pair] + added) / (count[pair] + added[:3].sum()))
        return best[1], [float(x) for name in ("moses", *FEATURES) for x in scores[name]] + [
            *reordering
        ]

    return {pair: row(pair) for pair in variants}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    assert [found[pair][0] for pair in found] == [expected[pair][0] for pair in found]
    scores = ([rules[pair][1] for pair in found] for rules in (found, expected))
    np.testing.assert_allclose(*scores, atol=2e-5)


@pytest.mark.parametrize(("seeds", "prior"), [([1], 0), ([1], 5), ([1, 2, 3], 0), ([1, 2], 2)])
def test_every_score_matches_its_definition(seeds, prior):
    versions = [invented(seed) for seed in seeds]
    rules = extract(*versions, settings=replace(EVERYTHING, reordering_prior=prior))
    assert_same(table(rules), naive_table(*versions, prior=prior))
    assert len(set(rules.names)) == rules.scores.shape[1]


def test_neither_threads_nor_pooling_copies_change_the_table():
    rows = invented(1)
    assert table(extract(rows, threads=1)) == table(extract(rows, threads=3))
    assert_same(table(extract(rows, rows, rows)), table(extract(rows)))


def test_limits_drop_rare_pairs_and_change_no_score():
    rows = invented(1)
    whole = table(extract(rows))
    counts = Counter(found[:2] for found in naive_occurrences(rows))
    short = table(extract(rows, settings=replace(EVERYTHING, max_singleton_length=2)))
    assert short == {x: whole[x] for x in whole if counts[x] > 1 or len(x[0]) <= 2}
    tight = table(extract(rows, settings=replace(EVERYTHING, max_singleton_edges=1)))
    edges = EVERYTHING.score_names.index("UnlinkedEdges0[0]")
    loose = {x for x in whole if counts[x] == 1 and sum(whole[x][1][edges : edges + 2]) > 1}
    assert tight == {x: whole[x] for x in whole.keys() - loose}
    of_source = Counter(found[0] for found in naive_occurrences(rows))
    unlinked = EVERYTHING.score_names.index("UnlinkedWords0[1]")
    padded = {x for x in whole if whole[x][1][unlinked] and counts[x] < 0.02 * of_source[x[0]]}
    plain = table(extract(rows, settings=replace(EVERYTHING, min_filler_share=0.02)))
    assert padded
    assert plain == {x: whole[x] for x in whole.keys() - padded}
    few = table(extract(rows, settings=replace(EVERYTHING, max_translations=3)))
    assert few == {pair: whole[pair] for pair in few}
    for source in {source for source, _ in whole}:
        kept, every = (sorted(counts[x] for x in pairs if x[0] == source) for pairs in (few, whole))
        assert kept == every[-3:]


def test_a_pair_seen_once_may_need_the_vote_of_every_alignment():
    versions = invented(1), invented(2)
    whole = table(extract(*versions))
    kept = table(extract(*versions, settings=replace(EVERYTHING, min_votes=2)))
    counts = Counter(found[:2] for rows in versions for found in naive_occurrences(rows))
    assert kept == {x: whole[x] for x in whole if counts[x] > 1 or len(x[0]) == 1}
    assert len(kept) < len(whole)


def test_a_single_link_among_many_unlinked_words():
    rows = [(tuple("abcdefghijklm"), tuple("nopqrstuvwxyz"), {(6, 6)})]
    rules = extract(rows, settings=PhraseSettings(reordering=False))
    assert (len(rules), rules.reordering.shape[1]) == (28 * 28, 0)
    assert np.isfinite(rules.scores).all()


@pytest.mark.parametrize(("links", "problem"), [(set(), "no links"), ({(0, 1)}, "line 1.*0-1")])
def test_useless_alignments_are_refused(links, problem):
    with pytest.raises(InputError, match=problem):
        extract([(("a",), ("x",), links)])


def read_table(lines):
    fields = (line.split(" ||| ") for line in lines)
    return {(tuple(x[0].split()), tuple(x[1].split())): x[2:] for x in fields}


@pytest.mark.usefixtures("write")
def test_written_tables_are_sorted_and_hold_the_rules():
    odd = {"a": "é", "b": "a!", "c": "a", "x": "~", "y": "a&b"}
    rows = [([odd.get(x, x) for x in f], [odd.get(x, x) for x in e], a) for f, e, a in invented(1)]
    rules = extract(rows)
    rules.scores[:6, 0] = [0, -1e-8, math.log(1e-4), math.log(9.9999999e-5), 25, -99]
    write_moses_tables(rules, "phrases", "reordering.gz", Workers())
    lines = Path("phrases").read_bytes().splitlines()
    assert lines == sorted(lines)
    phrases = read_table(map(bytes.decode, lines))
    with gzip.open("reordering.gz", "rt", encoding="utf-8") as file:
        reordering = read_table(file)
    assert list(phrases) == list(reordering)
    written = {
        pair: (
            tuple(tuple(map(int, link.split("-"))) for link in links.split()),
            np.log(np.array(f"{scores} {reordering[pair][0]}".split(), float)),
        )
        for pair, (scores, links, _) in phrases.items()
    }
    assert_same(written, table(rules))


@pytest.mark.usefixtures("write")
def test_a_separator_as_a_word_breaks_no_line():
    write_moses_tables(
        extract([(["|||"], ["x"], {(0, 0)})], settings=PhraseSettings()), "t", None, Workers()
    )
    assert Path("t").read_text() == "&#124;&#124;&#124; ||| x ||| 1 1 1 1 ||| 0-0 ||| ||| |||\n"


def test_tables_equal_those_of_moses(data, tmp_path):
    folder = data / "multi30k"
    text = read_parallel(folder / "train.de.xz", folder / "train.en.xz")
    corpus = Corpus.of(text.source), Corpus.of(text.target)
    links = read_pharaoh(folder / "moses/train.alignment.xz", corpus)
    rules = extract_phrases(*corpus, [links], PhraseSettings(), Workers())
    assert len(rules) == 791_324
    write_moses_tables(rules, tmp_path / "phrase", tmp_path / "reordering", Workers())
    for name in ("phrase", "reordering"):
        with gzip.open(folder / f"moses/{name}-table.gz") as file:
            theirs = [line.split(b" ||| ") for line in file]
        sources = {row[0] for row in theirs}
        with (tmp_path / name).open("rb") as file:
            ours = [line.split(b" ||| ") for line in file if line[: line.find(b" |||")] in sources]
        assert [row[:2] for row in ours] == [row[:2] for row in theirs]
        scores = (np.log(np.loadtxt([row[2] for row in rows])) for rows in (ours, theirs))
        np.testing.assert_allclose(*scores, rtol=0, atol=1e-4)
        if name == "phrase":
            assert all({*x[3].split()} == {*y[3].split()} for x, y in zip(ours, theirs))
