import gzip
import lzma
from collections import Counter, defaultdict
from dataclasses import replace
from math import log10
from pathlib import Path

import numpy as np
import pytest

import hopefear
from hopefear.errors import InputError, InputWarning
from hopefear.models.lm import arpa_writer
from hopefear.models.lm.arpa_writer import arpa_blocks
from hopefear.models.lm.kneser_ney import estimate
from hopefear.models.lm.ngrams import MARKERS
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus


def entries(arpa):
    """Map each n-gram to its log probability and back-off."""
    rows = (line.split("\t") for line in arpa.split("\n") if "\t" in line)
    return {row[1]: (float(row[0]), float(row[2]) if row[2:] else 0.0) for row in rows}


def arpa_of(ngrams, threads=1):
    return b"".join(arpa_blocks(ngrams, Workers(threads))).decode()


def estimated(lines, order, **options):
    return estimate(Corpus.of(Texts.of(lines)), order, Workers(1), quiet=True, **options)


def probability(model, *words):
    if " ".join(words) in model:
        return 10 ** model[" ".join(words)][0]
    return 10 ** model.get(" ".join(words[:-1]), (0, 0))[1] * probability(model, *words[1:])


def assert_close(ours, theirs):
    assert ours.keys() == theirs.keys()
    found, expected = (np.array([each[key] for key in ours]) for each in (ours, theirs))
    assert abs(found - expected).max() < 1e-5


def zipf_lines(count):
    random = np.random.default_rng(0)
    words = (random.zipf(1.5, random.integers(14)) % 400 for _ in range(count))
    return [" ".join(f"w{word}" for word in line) for line in words]


def naive_model(lines, order):
    sentences = [["<unk>" if x in MARKERS else x for x in line.split()] for line in lines]
    ranks = {x: at for at, x in enumerate(dict.fromkeys([*MARKERS, *sum(sentences, [])]))}  # noqa: RUF017
    raw = Counter(
        tuple(padded[at : at + n])
        for padded in (["<s>", *words, "</s>"] for words in sentences)
        for n in range(1, order + 1)
        for at in range(len(padded) - n + 1)
    )
    preceding = Counter(ngram[1:] for ngram in raw)
    counts = {x: raw[x] if len(x) == order or x[0] == "<s>" else preceding[x] for x in raw}
    counts = {("<unk>",): 0} | counts | {("<s>",): 0}
    last = max(raw, key=lambda ngram: [ranks[word] for word in reversed(ngram)])
    probabilities, weights = {(): 1 / (len(ranks) - 1)}, {}
    for n in range(1, order + 1):
        of_order = {ngram: count for ngram, count in counts.items() if len(ngram) == n}
        discounts = naive_discounts(raw[x] if x == last[-n:] else of_order[x] for x in of_order)
        continuations = defaultdict(list)
        for ngram in of_order:
            continuations[ngram[:-1]].append(ngram)
        for context, ngrams in continuations.items():
            total = sum(of_order[x] for x in ngrams)
            weights[context] = sum(discounts[min(of_order[x], 3)] for x in ngrams) / total
            for x in ngrams:
                kept = (of_order[x] - discounts[min(of_order[x], 3)]) / total
                probabilities[x] = kept + weights[context] * probabilities[x[1:]]
    probabilities["<s>",] = 1
    return {" ".join(x): (log10(probabilities[x]), log10(weights.get(x, 1))) for x in counts}


def naive_discounts(counts):
    t = Counter(counts)
    if t[1] and t[2] and t[3]:
        found = [k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k] for k in (1, 2, 3)]
        if min(found) > 0:
            return [0, *found]
    return [0, 0.5, 1, 1.5]


@pytest.mark.parametrize("order", [1, 2, 3, 5, 10])
@pytest.mark.parametrize(
    "lines",
    [
        zipf_lines(300),
        # The newest word's raw and adjusted counts differ, which is where lmplz has a quirk.
        [*zipf_lines(100), *["w1 w2 newest"] * 3],
        ["a <s> b </s> <unk> a", "", "<s> a Donaudampfschiff eightish b </s>"],
        ["a b"],
    ],
)
def test_estimates_match_the_definition(lines, order):
    assert_close(entries(arpa_of(estimated(lines, order))), naive_model(lines, order))


def test_estimates_match_lmplz(data):
    lines = lzma.decompress((data / "multi30k/train.en.xz").read_bytes()).decode().splitlines()
    theirs = gzip.decompress((data / "multi30k/moses/lm.arpa.gz").read_bytes()).decode()
    ours = arpa_of(hopefear.lm(lines))
    assert ours.split("\n\n")[0] == theirs.split("\n\n")[0]
    assert_close(entries(ours), entries(theirs))


@pytest.mark.parametrize("lines", [["a b"], ["a b a b"] * 1000])
def test_fixed_discounts_are_announced_and_still_sum_to_one(lines):
    with pytest.warns(InputWarning, match="discounts for order 1, 2, 3;"):
        model = entries(arpa_of(hopefear.lm(lines, order=3)))

    for context in [(), *(ngram.split() for ngram in model)]:
        total = sum(probability(model, *context, word) for word in ("a", "b", "</s>", "<unk>"))
        assert total == pytest.approx(1, abs=1e-6)


def test_pruning_drops_long_ngrams_seen_once_and_still_sums_to_one():
    lines = zipf_lines(100)
    whole, model = (entries(arpa_of(estimated(lines, 4, prune_from=n))) for n in (0, 3))
    padded = [f"<s> {line} </s>".split() for line in lines]
    spans = (x[at : at + n] for x in padded for n in (3, 4) for at in range(len(x) - n + 1))
    rare = {ngram for ngram, count in Counter(map(" ".join, spans)).items() if count == 1}
    assert model.keys() == whole.keys() - rare
    words = [ngram for ngram in model if " " not in ngram and ngram != "<s>"]
    for context in model:
        total = sum(probability(model, *context.split(), word) for word in words)
        assert total == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("prune_from", [0, 3])
def test_rows_link_to_their_contexts_and_suffixes(prune_from):
    ngrams = estimated(zipf_lines(50), 4, prune_from=prune_from)
    spelt = [tuple(key.split()) for key in entries(arpa_of(ngrams))] + [()]
    assert [spelt[row] for row in ngrams.contexts] == [ngram[:-1] for ngram in spelt[:-1]]
    assert [spelt[row] for row in ngrams.suffixes] == [ngram[1:] for ngram in spelt[:-1]]


def test_words_of_dropped_sentences_are_not_in_the_model():
    whole = Corpus.of(Texts.of(["x b y", "a b"]))
    part = Corpus(whole.vocabulary, whole.sentences.select(np.array([1])))
    assert arpa_of(estimate(part, 2, Workers(1), quiet=True)) == arpa_of(estimated(["a b"], 2))


def test_arpa_layout_and_numbers():
    ngrams = replace(
        estimated(["10\xa0km"], 2),
        probabilities=np.array([-np.inf, 0, -1e-9, -10, -0.25, -12.5], np.float32),
        backoffs=np.array([0, 0.5, -1e-7, -1, 0, 0], np.float32),
    )
    assert arpa_of(ngrams) == (
        "\\data\\\nngram 1=4\nngram 2=2\n\n"
        "\\1-grams:\n-99.0000000\t<unk>\t0\n0\t<s>\t0.5000000\n0\t</s>\t-0.0000001\n"
        "-10.0000000\t10\xa0km\t-1.0000000\n\n"
        "\\2-grams:\n-0.2500000\t<s> 10\xa0km\n-12.5000000\t10\xa0km </s>\n\n\\end\\\n"
    )


def test_shards_and_threads_change_nothing(monkeypatch):
    ngrams = estimated(zipf_lines(100), 3)
    whole = arpa_of(ngrams)
    monkeypatch.setattr(arpa_writer, "_SHARD_ROWS", 7)
    assert arpa_of(ngrams, threads=2) == whole


def test_command_pools_its_files(cli, write):
    lines = zipf_lines(100)
    expected = arpa_of(estimated(lines, 3))
    command = f"lm {write('one', *lines[:40])} {write('two', *lines[40:])} --order 3"
    assert cli(command).out == expected
    assert cli(f"{command} -o new/lm.arpa.gz").out == ""
    assert gzip.decompress(Path("new/lm.arpa.gz").read_bytes()).decode() == expected


def test_command_refuses_mistakes(cli, write):
    write("text", "a b")
    cli("lm text --order 11").fails_naming("1 to 10", "11")
    cli("lm text -o text").fails_naming("overwrite an input")
    cli("lm absent").fails_naming("absent")
    cli(f"lm {write('blank', ' ')}").fails_naming("no words", "blank")
    with pytest.raises(InputError, match="needs a path"):
        hopefear.lm()
