import shlex
import sys

import pytest
from systems import PhraseSystem, sentences

import hopefear
from hopefear.learners.learner import Learner
from hopefear.learners.methods import METHODS
from hopefear.learners.task import Learnt

# It ranks fixed lists by the weights.
DECODER = """
import sys
weights = dict(line.split() for line in open(sys.argv[1]))
def score(line):
    values = line.split(" ||| ")[2].replace("=", "").split()
    return sum(float(weights[x]) * float(y) for x, y in zip(values[::2], values[1::2]))
sys.stdout.writelines(sorted(open("lists"), key=lambda x: (int(x.split()[0]), -score(x))))
"""
COMMAND = f"{shlex.quote(sys.executable)} -S decoder.py {{weights}}"


@pytest.fixture
def tuned(write):
    """Tune on a wrong, a faithful and a padded candidate. The metric prefers the last."""

    def tuned(reference, candidates, **options):
        features = "wrong= 1 words= 0", "wrong= 0 words= 0", "wrong= 0.1 words= 1"
        rows = [(n, x.format(n), f) for n in range(30) for x, f in zip(candidates, features)]
        write("lists", *(f"{n} ||| {text} ||| {values} ||| 0" for n, text, values in rows))
        write("decoder.py", DECODER), write("init", "wrong 1", "words -0.5")
        references = [reference.format(n) for n in range(30)]
        fixed = hopefear.tune("lists", references, init="init", metric=options["metric"])
        assert hopefear.rerank("lists", fixed.weights)[0] == candidates[2].format(0)
        tuning = hopefear.tune(
            None, references, decoder=COMMAND, init="init", output="w", **options
        )
        output = hopefear.rerank("lists", tuning.weights)
        assert tuning.score == hopefear.score(output, references, metric=options["metric"]).score
        return tuning, output[0]

    return tuned


@pytest.mark.parametrize("method", METHODS)
def test_chrf_cannot_win_by_length(tuned, method):
    candidates = "zzz xxx yyy w{}", "aaa bbb yyy w{}", "aaa bbb yyy w{} ccc ddd"
    _, output = tuned("aaa bbb ccc ddd{}", candidates, metric="chrf", method=method, rounds=3)
    assert output == "aaa bbb yyy w0"


def test_a_learner_that_ignores_the_limit_is_held_to_it(tuned, monkeypatch):
    class Verbose(Learner):
        def __call__(self, task):
            return Learnt(task.pool.vector({"wrong": -1, "words": 0.5}), [])

    monkeypatch.setitem(METHODS, "verbose", Verbose)
    candidates = "zzz xxx yyy w{}", "aaa bbb yyy w{}", "aaa bbb yyy w{} ccc ddd"
    _, output = tuned("aaa bbb ccc ddd{}", candidates, metric="chrf", method="verbose")
    assert output == "aaa bbb yyy w0"


def test_nor_by_short_words(tuned):
    candidates = "zzzz yyyy w{}", "abcd yyyy w{}", "abcd e f g h w{}"
    assert tuned("abcd efghijkl w{}", candidates, metric="chrf")[1] == "abcd yyyy w0"


def test_bleu_cannot_win_by_a_stock_ending(tuned):
    candidates = "z y x w v u{}", "a b c d e f u{}", "a b c d e f u{} of it"
    assert tuned("a b c d e f it of u{}", candidates, metric="bleu")[1] == "a b c d e f u0"


def test_an_ending_that_the_references_share_is_no_padding(tuned):
    candidates = "z y x w v u{}", "a b c d e f u{}", "a b c d e f u{} of it"
    assert tuned("a b c d e g u{} of it", candidates, metric="bleu")[1].endswith("of it")


@pytest.mark.parametrize("options", [{}, {"method": "mert", "restarts": 1}])
def test_a_padded_start_is_shortened_and_the_verdict_says_so(small_model, options, tmp_path):
    sources, weights = sentences(0, 60, 8), PhraseSystem(0).weights
    short, long = (weights | {"WordPenalty0": penalty} for penalty in (3, -6))
    references = [
        x.text[::-1] for x in hopefear.load(small_model, weights=short).translate(sources)
    ]
    options = options | {"source": sources, "init": long, "rounds": 4, "output": tmp_path / "w"}
    tuning = hopefear.tune(None, references, model=small_model, metric="chrf", **options)
    assert tuning.start.length_ratio > 1.3
    assert tuning.tuned.length_ratio <= 1.1
    assert ("times as long" in tuning.verdict) == (tuning.score < tuning.start.score)
