"""A second pass with the user's own function, and minimum Bayes risk."""

import shutil
from itertools import product
from pathlib import Path
from zlib import crc32

import numpy as np
import pytest
from samples import made_up_words, pronounced
from systems import sentences

import hopefear
from hopefear.search.combinations import best_combinations
from hopefear.search.mbr import expected_bleu
from hopefear.search.second_pass.sentences import CANDIDATES
from hopefear.text.store import Texts

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

LINES = ["", *sentences(1, 12)]


@pytest.fixture(params=["small_model", "small_hiero"])
def folder(request):
    return request.getfixturevalue(request.param)


def whim(source, candidates):
    return [crc32(f"{source} {text}".encode()) / 2**32 for text in candidates]


def weighing(**outside):
    return hopefear.Weights({"Decoder0": 1, **outside}, settings={"functions": list(outside)})


def test_a_function_reranks_the_candidates(folder):
    plain = hopefear.load(folder)
    translator = hopefear.load(folder, weights=weighing(whim=-90.0), features={"whim": whim})
    lists, norm = translator.nbest(LINES, 3), plain.decoding.weight_norm
    assert [x[0].text for x in lists] == [x.text for x in translator.translate(LINES)]
    assert [x[0].text for x in lists] != [x.text for x in plain.translate(LINES)]
    for line, found, first in zip(LINES, lists, plain.nbest(LINES, CANDIDATES)):
        # A fixed penalty for copying a word cannot be outweighed.
        first = [
            x for x in first if len(x.unknown) <= len(first[0].unknown) or "hiero" in str(folder)
        ]
        values = whim(line, [x.text for x in first])
        totals = {x.text: (x.score - first[0].score) / norm - 90 * y for x, y in zip(first, values)}
        assert [x.score for x in found[: len(first)]] == pytest.approx(
            sorted(totals.values())[::-1][:3]
        )
        for each in found[: len(first)]:
            assert each.score == pytest.approx(totals[each.text])
            assert each.features["whim"] == whim(line, [each.text])[0]
            assert each.tree == next(x.tree for x in first if x.text == each.text)


@pytest.mark.parametrize(
    "function", [lambda *_: [1], lambda _, x: [np.nan] * len(x), lambda *_: None]
)
def test_a_function_must_give_a_number_for_each(small_model, function):
    translator = hopefear.load(small_model, weights=weighing(f=1.0), features={"f": function})
    with pytest.raises(hopefear.InputError, match="feature f must return a finite number"):
        translator.translate("a b c")


def test_a_function_is_tuned_and_named_but_never_stored(small_model, cli, write):
    shutil.copytree(small_model, "model")
    lines = sentences(2, 80)
    lists = hopefear.load("model").nbest(lines, 8)
    wanted = {line: found[-1].text for line, found in zip(lines, lists)}
    write("in", *lines)
    write("ref", *map(wanted.get, lines))
    write("own.py", f"def knows(source, texts): return [x == {wanted!r}[source] for x in texts]")
    given = "--feature knows=own.py:knows"
    tuning = cli(
        f"tune --model model --source in --ref ref --metric wer --rounds 1 --json {given}"
    ).json
    assert tuning["score"] < 0.6 * tuning["start"]
    assert "own.py" not in Path("model/weights.txt").read_text()
    assert "knows" in cli("weights model").out
    write("out", cli(f"translate model -i in {given}").out.encode())
    assert cli("score out --ref ref --metric wer --json").json["score"] == tuning["score"]
    assert "knows= 1" in cli(f"translate model -i in --nbest 2 {given}").out
    assert cli("translate model -i in --no-neural").out != Path("out").read_text()
    cli("translate model -i in").fails_naming("knows", "--feature", "--no-neural")
    cli(f"translate model -i in {given} -o own.py").fails_naming("own.py")
    cli(f"translate {small_model} -i in {given}").fails_naming("no --feature knows", "tune")
    tune = "tune --model model --source in --ref ref --rounds 1"
    cli(f"{tune} {given} --feature x=ref").fails_naming("hf:MODEL", "function")
    cli(f"{tune} {given} --feature Decoder0=own.py:knows").fails_naming("another name")
    assert cli(f"{tune} --no-neural --json").json["weights"]["knows"] == tuning["weights"]["knows"]
    assert (
        cli(f"{tune} {given} --fix knows=0 --fix Distortion0=0.5 --json").json["weights"].items()
        >= {"knows": 0, "Distortion0": 0.5}.items()
    )


def test_a_function_sees_the_whole_lines_of_a_word_model(tmp_path):
    words = made_up_words(120)
    hopefear.train(words, list(map(pronounced, words)), output=tmp_path, tokenize="char")
    line = " ".join(made_up_words(123)[-3:])
    wanted = hopefear.load(tmp_path).nbest(line, 4)[-1].text
    features = {"f": lambda source, texts: [source == line and x == wanted for x in texts]}
    found = hopefear.load(tmp_path, weights=weighing(f=99.0), features=features).translate(
        [line, ""]
    )
    assert [(each.text, each.features["f"]) for each in found] == [(wanted, 1), ("", 0)]


def test_the_best_combinations_are_those_of_brute_force():
    random = np.random.default_rng(0)
    for _ in range(50):
        sizes = random.integers(1, 5, random.integers(4))
        lists = [sorted(random.random(size).tolist(), reverse=True) for size in sizes]
        expected = sorted(map(list, product(*lists)), key=sum, reverse=True)[:7]
        assert best_combinations(lists, 7, float) == expected


def test_minimum_bayes_risk_chooses_the_output_and_leaves_lists(folder):
    plain, by_risk = hopefear.load(folder), hopefear.load(folder, mbr=True)
    expected = []
    for found in plain.nbest(LINES, 200, distinct=False):
        scores = 2 / plain.decoding.weight_norm * np.array([each.score for each in found])
        gains = expected_bleu(Texts.of(x.text for x in found), np.array([0, len(found)]), scores)
        expected.append(found[gains.argmax()])
    assert by_risk.translate(LINES) == expected != plain.translate(LINES)
    assert by_risk.nbest(LINES, 3) == plain.nbest(LINES, 3)
    assert by_risk.nbest(LINES, 1) == plain.nbest(LINES, 1)
