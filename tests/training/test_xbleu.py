from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from samples import made_up_words, model_files, pronounced
from systems import sentences

import hopefear
from hopefear.files.parallel_corpus import read_parallel
from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import BLEU, HYPOTHESIS_LENGTH, Scorer
from hopefear.models.sparse_templates import FAMILIES, templates_named
from hopefear.models.sparse_weights import compiled_templates, keys_of
from hopefear.options.scoring import ScoringOptions
from hopefear.runtime.parallel import Workers
from hopefear.runtime.residents import Residents
from hopefear.search.source import Sources
from hopefear.search.translations import Wanted, first_pass
from hopefear.text.store import Texts
from hopefear.training import sparse_stage
from hopefear.training.folds import Fold, fold_numbers
from hopefear.training.maxvio.on_lists import ListPerceptron, Updating
from hopefear.training.xbleu.expectation import expectation
from hopefear.training.xbleu.lists import Lister
from hopefear.training.xbleu.numbering import NumberedTables
from hopefear.training.xbleu.rprop import slopes_at
from hopefear.training.xbleu.table import Table

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

TEMPLATES = "rule,word-pairs,context,f1.o,pen.o,rule-bigrams"
SIZE = 8


class Corpus:
    """Two shards of lists, and each candidate's features as the decoder's own lists name them."""

    def __init__(self, folder, metric="bleu"):
        lines = [*sentences(1, 15, 5), "a zog b"]
        translator = hopefear.load(folder, sparse=TEMPLATES, beam=5)
        references = Texts.of(found[-1].text for found in translator.nbest(lines, 3))
        scoring = Metric.of(ScoringOptions(metric=metric), references, [references])
        decoding, templates = translator.decoding, compiled_templates(*templates_named(TEMPLATES))
        lister = Lister(decoding, templates, scoring, SIZE, 2.0)
        fold = Fold(decoding.model, read_parallel(lines, list(references), None))
        self.tables = [Table.of(lister(fold.part(x))) for x in (slice(7), slice(7, None))]
        sources = Sources.of(decoding.model, Texts.of(lines), decoding.search)
        self.lists = [
            [
                Counter(
                    dict(zip((x.names[at] for at in x.sparse.columns[a:b]), x.sparse.values[a:b]))
                )
                for a, b in zip(x.sparse.starts, x.sparse.starts[1:])
            ]
            for x in first_pass(decoding, sources, Wanted(SIZE, sparse=True)).sparse
        ]

    def numbered(self, min_count):
        return NumberedTables.of(Residents(Workers(1), self.tables), min_count)


@pytest.fixture(params=["small_model", "small_hiero"])
def corpus(request):
    return Corpus(request.getfixturevalue(request.param))


def matrix_of(rows):
    """(candidates, features)"""
    of_parts = np.zeros((len(rows.features.starts) - 1, rows.features.words.max() + 1))
    np.add.at(of_parts, (np.repeat(*_rows(rows.features)), rows.features.words), 1)
    counts = np.zeros((len(rows.scores), of_parts.shape[1]))
    np.add.at(counts, np.repeat(*_rows(rows.derivations)), of_parts[rows.derivations.words])
    return counts


def _rows(ragged):
    return np.arange(len(ragged.starts) - 1), ragged.lengths


def test_parts_differ_as_whole_derivations_do(corpus):
    numbered, lists = corpus.numbered(1), iter(corpus.lists)
    names = numbered.names(np.ones(numbered.features, bool))
    for table, numbers in zip(numbered.tables.handles, numbered.numbers):
        assert keys_of(names.take(numbers.astype(np.int64))).tolist() == table.counted.keys.tolist()
        for counts in np.split(matrix_of(table.rows), table.rows.starts[1:-1]):
            first, *others = next(lists)
            for row, named in zip(counts[1:] - counts[0], others, strict=True):
                expected = {x: named[x] - first[x] for x in named | first if named[x] != first[x]}
                assert {names[numbers[at]]: row[at] for at in np.flatnonzero(row)} == expected


def test_rare_features_are_left_out(corpus):
    counts = Counter()
    for table in corpus.tables:
        for own in np.split(matrix_of(table.rows), table.rows.starts[1:-1]):
            counts.update(table.counted.keys[own.any(axis=0)].tolist())
    common = corpus.numbered(3)
    kept = keys_of(common.names(np.ones(common.features, bool))).tolist()
    assert set(kept) == {key for key, count in counts.items() if count >= 3}
    assert 0 < len(kept) < len(counts)


def test_the_gradient_is_that_of_the_expected_gain(corpus):
    rows, random = corpus.tables[1].rows, np.random.default_rng(0)
    counts = matrix_of(rows)
    weights, slopes = random.normal(0, 0.2, counts.shape[1]), random.normal(size=10)

    def totals(weights):
        lists = np.split(np.exp(rows.scores + counts @ weights), rows.starts[1:-1])
        return np.concatenate([each / each.sum() for each in lists]) @ rows.statistics

    found = expectation(rows, weights.astype(np.float32), slopes)
    assert found.totals == pytest.approx(totals(weights), rel=1e-4)
    for way in random.normal(size=(5, len(weights))):
        rise = slopes @ (totals(weights + 1e-6 * way) - totals(weights - 1e-6 * way)) / 2e-6
        assert found.gradient @ way == pytest.approx(rise, rel=1e-2, abs=1e-3)


def test_a_bonus_for_every_word_gains_nothing(corpus):
    rows = corpus.tables[1].rows
    none = np.zeros(len(corpus.tables[1].counted.keys), np.float32)
    slopes = slopes_at(expectation(rows, none, np.zeros(10)), Scorer(BLEU), len(rows.starts) - 1)

    def gain(bonus):
        scores = rows.scores + np.float32(bonus) * rows.statistics[:, HYPOTHESIS_LENGTH]
        return slopes @ expectation(rows._replace(scores=scores.astype("f4")), none, slopes).totals

    assert gain(0.01) - gain(-0.01) == pytest.approx(0, abs=1e-4)


def test_the_list_perceptron_equals_a_plain_one(small_model):
    table, random = Corpus(small_model, "ser").tables[1], np.random.default_rng(0)
    rows = table.rows._replace(dense=random.normal(size=(len(table.rows.scores), 2)).astype("f4"))
    values, order = np.hstack([rows.dense, matrix_of(rows)]), random.integers(9, size=40)
    weights, history = np.zeros(values.shape[1]), []
    for sentence in order:
        own = np.arange(*rows.starts[sentence : sentence + 2])
        scores, is_wrong = rows.scores + values @ weights, rows.statistics[own, 2] > 0
        if is_wrong.any() and not is_wrong.all():
            gold, wrong = (x[scores[x].argmax()] for x in (own[~is_wrong], own[is_wrong]))
            weights = weights + 0.1 * (values[gold] - values[wrong]) * (
                scores[gold] - scores[wrong] <= 1
            )
        history.append(weights)
    perceptron = ListPerceptron(np.full(len(weights), 0.1), Updating(1.0, False))
    assert perceptron.learn(rows, np.arange(len(weights) - 2, dtype=np.int32), order) > 0
    assert perceptron.averaged() == pytest.approx(np.mean(history, axis=0), abs=1e-5)


def test_a_sample_fills_the_fewest_folds():
    keys = Texts.of(map(str, [*range(4000), *range(4000)])).hashes()
    numbers = fold_numbers(keys, 4, 100, 1000)
    assert numbers[:4000].tolist() == numbers[4000:].tolist()
    assert set(numbers.tolist()) == {-1, 0}
    assert (numbers == 0).mean() == pytest.approx(0.1, abs=0.02)
    assert set(fold_numbers(keys, 4, 0, 1000).tolist()) == {0, 1, 2, 3}


@pytest.fixture
def distant(write):
    """The last word says which translation the first has, from too far for any rule or n-gram."""
    random = np.random.default_rng(0)
    for names, count in {("src", "tgt"): 400, ("dsrc", "dref"): 60}.items():
        middles = [random.integers(12, size=11) for _ in range(count)]
        marks = random.integers(2, size=count)
        write(
            names[0],
            *(f"a {' '.join(f's{x}' for x in y[:6])} m{z}" for y, z in zip(middles, marks)),
        )
        write(
            names[1],
            *(f"b{z} {' '.join(f't{x}' for x in y[:6])} ." for y, z in zip(middles, marks)),
        )
    return "train src tgt --dev dsrc dref --tokenize none --rounds 2 --folds 2 --json --method"


@pytest.mark.parametrize(
    "options", ["", "--model hiero --features cdec --span-limit 5", "--metric wer --epochs 2"]
)
def test_it_learns_what_dense_features_cannot_see(cli, distant, options):
    dense = cli(f"{distant} auto -o dense {options.replace('--epochs 2', '')}").json["score"]
    result = cli(f"{distant} xbleu -o m --l2 0.1 {options}").json
    assert result["sparse"]["epochs"][0]["sentences"] == 400
    assert cli("translate m -i dsrc").out == Path("dref").read_text()
    assert abs(result["score"] - dense) > 3
    assert "s.w|m1|b1" in cli("weights m --top 3 --match |b1").out


def test_threads_resuming_and_listed_weights_change_nothing(cli, distant, monkeypatch):
    command = f"{distant} xbleu --epochs 2 --sample 2500 -o"
    assert cli(command, "one", "--threads", 1).json["sparse"]["epochs"][0]["sentences"] < 400

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(sparse_stage.SparseStage, "_judge", stop)
        assert cli(command, "three", "--threads", 3).status
    assert "resuming" in cli(command, "three", "--threads", 3).err
    assert model_files(Path("one")) == model_files(Path("three"))
    translator = hopefear.load("one")
    assert {"Sparse0", "SparseContext0", "SparseClasses0"} <= translator.weights.keys()
    lines, weights = Path("dsrc").read_text().splitlines(), translator.all_weights()
    assert weights.keys().isdisjoint(FAMILIES)
    listed = hopefear.Translator(replace(translator.model, sparse=None), Workers(1), weights)
    scores = ([x.score for x in each.translate(lines)] for each in (translator, listed))
    assert next(scores) == pytest.approx(next(scores), abs=1e-3)


def test_options_go_with_their_method(cli, distant):
    cli(f"{distant} maxvio -o m --l1 1").fails_naming("--l1", "xbleu")
    cli(f"{distant} xbleu -o m --margin 1").fails_naming("--margin", "maxvio")
    cli(f"{distant} xbleu -o m --model hiero --sparse orientation").fails_naming("Hiero")
    cli(f"{distant} xbleu -o m --sample 1 --folds 10").fails_naming("--sample")


@pytest.mark.parametrize("method", ["maxvio", "xbleu"])
@pytest.mark.parametrize("has_dev", [True, False])
def test_word_lists_keep_their_word_model(tmp_path, method, has_dev):
    words = made_up_words(400)
    # Some irregular words, so that there is something to get wrong.
    spoken = [pronounced(x) + " z" * (at % 7 == 0) for at, x in enumerate(words)]
    options = {"tokenize": "char", "method": method, "folds": 2, "min_count": 2, "retune": False}
    options |= {"dev": [words[340:], spoken[340:]]} if has_dev else {}
    training = hopefear.train(words[:340], spoken[:340], output=tmp_path / "m", **options)
    translator = hopefear.load(tmp_path / "m")
    assert translator.model.kind == "words"
    assert len(translator.model.sparse) in [each.features for each in training.sparse.epochs]
    found = translator.translate(words[340:])
    assert all(x.features["Sparse0"] for x in found)
    assert np.mean([x.text == pronounced(y) for x, y in zip(found, words[340:])]) > 0.7
