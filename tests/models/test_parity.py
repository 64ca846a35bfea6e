"""Results against what Moses and KenLM printed for the small, invented inputs in `moses/`.

The tools are those of mosesdecoder at commit 3445289. The inputs are `corpus.*`, `*.links`,
`text.en` and `test.de`; each test says how the other files were made.
"""

import gzip
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import hopefear
from hopefear.errors import InputWarning
from hopefear.files.parallel_corpus import read_parallel
from hopefear.models.alignment.links import read_pharaoh
from hopefear.models.alignment.symmetrize import HEURISTICS, symmetrize
from hopefear.models.foreign.moses_writer import write_moses_tables
from hopefear.models.phrases.extraction import extract_phrases
from hopefear.models.phrases.settings import PhraseSettings
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus

MOSES = Path(__file__).with_name("moses")


def lines_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()


def fields_of(path):
    return [line.split(" ||| ") for line in lines_of(path)]


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_symmetrisation_equals_symal(heuristic):
    """`train-model.perl`, step 3, with each `--alignment` and the links in GIZA++'s format."""
    forward, reverse = (read_pharaoh(MOSES / f"{name}.links") for name in ("forward", "reverse"))
    expected = read_pharaoh(MOSES / f"aligned.{heuristic}")
    assert list(symmetrize(forward, reverse, heuristic, Workers(1))) == list(expected)


def test_phrase_and_reordering_tables_equal_those_of_moses(tmp_path):
    """`train-model.perl`, steps 4 to 7: lexical weights, `extract`, `score` and `consolidate`.

    Its options were `--alignment grow-diag-final-and --reordering msd-bidirectional-fe
    --score-options=--KneserNey`.
    """
    text = read_parallel(MOSES / "corpus.de", MOSES / "corpus.en")
    corpus = Corpus.of(text.source), Corpus.of(text.target)
    links = read_pharaoh(MOSES / "aligned.grow-diag-final-and", corpus)
    rules = extract_phrases(*corpus, [links], PhraseSettings(), Workers(1))
    names = "phrase-table.gz", "reordering-table.gz"
    write_moses_tables(rules, *(tmp_path / name for name in names), Workers(1))
    for name in names:
        ours, theirs = fields_of(tmp_path / name), fields_of(MOSES / name)
        assert [row[:2] for row in ours] == [row[:2] for row in theirs]
        scores = (np.loadtxt([row[2] for row in rows]) for rows in (ours, theirs))
        np.testing.assert_allclose(*scores, rtol=2e-5)
        if name == "phrase-table.gz":
            assert [{*row[3].split()} for row in ours] == [{*row[3].split()} for row in theirs]


def assert_same_arpa(*paths):
    rows = ([line.split("\t") for line in lines_of(path) if "\t" in line] for path in paths)
    ours, theirs = ({x[1]: [float(x[0]), *map(float, x[2:])] for x in each} for each in rows)
    assert ours == {ngram: pytest.approx(values, abs=1e-5) for ngram, values in theirs.items()}


def test_language_model_equals_lmplz(tmp_path):
    """`lmplz -o 4 < text.en`"""
    hopefear.lm(MOSES / "text.en", order=4, output=tmp_path / "lm")
    assert_same_arpa(tmp_path / "lm", MOSES / "text.arpa.gz")


def test_fixed_discounts_equal_lmplz(tmp_path):
    """`head -8 text.en | lmplz -o 3 --discount_fallback`"""
    with pytest.warns(InputWarning, match="fixed discounts"):
        hopefear.lm(lines_of(MOSES / "text.en")[:8], order=3, output=tmp_path / "lm")
    assert_same_arpa(tmp_path / "lm", MOSES / "fallback.arpa.gz")


@pytest.mark.parametrize(("count", "options"), [(1, {}), (4, {"beam": 1000, "pop_limit": 5000})])
def test_translations_and_features_equal_moses(tmp_path, count, options):
    """`moses2 -f moses.ini -n-best-list test.nbest 3 distinct < test.de`, which lists up to four.

    Further down, some of its entries have the reordering score of a phrase that they recombined
    with, so longer lists are no oracle.
    """
    expected = defaultdict(list)
    for number, text, features, total in fields_of(MOSES / "test.nbest"):
        values = [float(x) for x in features.split() if not x.endswith("=")]
        expected[int(number)].append((text.strip(), values, float(total)))
    hopefear.import_system(MOSES / "moses.ini", tmp_path / "model")
    lists = hopefear.load(tmp_path / "model", **options).nbest(lines_of(MOSES / "test.de"), count)
    for ours, theirs in zip(lists, expected.values(), strict=True):
        assert [each.text for each in ours[: len(theirs)]] == [x[0] for x in theirs[:count]]
        for translation, (_, values, total) in zip(ours, theirs):
            # Moses leaves out the first feature, the penalty for unknown words.
            assert list(translation.features.values())[1:] == pytest.approx(values, abs=1e-3)
            assert translation.score == pytest.approx(total, abs=1e-3)
