import lzma

import naive
import numpy as np
import pytest
import sacrebleu
from sacrebleu.metrics.bleu import _get_tokenizer

import hopefear
from hopefear.options.scoring import TOKENIZERS
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer

pytestmark = pytest.mark.filterwarnings("ignore:.*differ in case")

ORACLES = {"bleu": sacrebleu.BLEU, "chrf": sacrebleu.CHRF, "ter": sacrebleu.TER}
PIECES = [
    *"aB7 0.,-'\"&;<>/(é中。—\u00a0\u2028\t\n𠀀…€٣",
    " ",
    "&amp;",
    "&quot;",
    "<skipped>",
    "lt;",
]


def score(*arguments, **options):
    return hopefear.score(*arguments, **options).score


@pytest.mark.parametrize("name", TOKENIZERS)
def test_tokenizers_match_sacrebleu(name):
    random = np.random.default_rng(0)
    lines = ["".join(random.choice(PIECES, random.integers(12))).strip() for _ in range(3000)]
    expected = Tokenizer("none")(Texts.of(map(_get_tokenizer(name)(), lines)))
    found = Tokenizer(name)(Texts.of(lines))
    assert found.lengths.tolist() == [len(_get_tokenizer(name)()(x).split()) for x in lines]
    assert found.keys.tolist() == expected.keys.tolist()


@pytest.mark.parametrize("metric", ORACLES)
def test_scores_match_sacrebleu(metric):
    random = np.random.default_rng(1)
    for _ in range(150):
        count, words = random.integers(1, 4), "abcdeA"[: random.integers(2, 7)]
        hypotheses = [naive.sentence(random, words=words) for _ in range(count)]
        references = [
            [naive.sentence(random, words=words, shortest=1) for _ in range(count)]
            for _ in range(random.integers(1, 4))
        ]
        expected = ORACLES[metric]().corpus_score(hypotheses, references).score
        assert score(hypotheses, references, metric=metric) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("lengths", [(70, 64), (3, 180), (1, 60), (120, 4), (35, 90), (90, 35)])
@pytest.mark.parametrize("words", [4, 40])
def test_ter_matches_sacrebleu_beyond_its_band_and_trial_limit(lengths, words):
    random = np.random.default_rng(words)
    hypothesis, reference = (" ".join(map(str, random.integers(words, size=n))) for n in lengths)
    expected = sacrebleu.TER().corpus_score([hypothesis], [[reference]]).score
    assert score([hypothesis], [reference], metric="ter") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("metric", "split", "distance"),
    [
        ("wer", str.split, naive.edit_distance),
        ("mwer", str.split, naive.edit_distance),
        ("cer", list, naive.edit_distance),
        ("per", str.split, naive.bag_distance),
    ],
)
@pytest.mark.parametrize("sets", [1, 3])
def test_error_rates_count_against_the_nearest_reference(metric, split, distance, sets):
    random = np.random.default_rng(2)
    hypotheses = [naive.sentence(random) for _ in range(60)]
    references = [[naive.sentence(random, shortest=1) for _ in range(60)] for _ in range(sets)]
    nearest = [
        min((distance(split(text), split(each)), -len(split(each))) for each in wanted)
        for text, *wanted in zip(hypotheses, *references)
    ]
    errors, length = np.abs(np.sum(nearest, axis=0))
    assert score(hypotheses, references, metric=metric) == pytest.approx(100 * errors / length)


def test_ser_accepts_any_reference():
    references = [["a b", "c", "e", "x"], ["b a", "d", "f", ""]]
    assert score(["a  b", "d", "e f", ""], references, metric="ser") == 50


@pytest.mark.parametrize(
    ("hypotheses", "references", "metric", "expected"),
    [
        (["a b c d", "x y z w"], [["a b c d", "e f g h"]], "bleu", 50),
        (["a b c d", ""], [["a b c d", "e f g h"]], "bleu", 36.79),
        (["", ""], [["a b c d", "e f g h"]], "bleu", 0),
        (["a b c d", "x"], [["a b c d", ""]], "bleu", 94.57),
        ([""], [[""]], "ter", 0),
        (["a b c d"], [["a b c d e f g h i j"], [""]], "bleu", 22.31),
        (["a"], [[""], ["b c d"]], "wer", 100),
        (["a b"], [[""], ["a b c d"]], "ter", 50),
        ([""], [["a b"]], "bleu", 0),
        ([""], [["a b"]], "wer", 100),
        (["un caf\u00e9"], [["un cafe\u0301"]], "chrf", 100),
        (["un cafe\u0301"], [["un caf\u00e8"]], "cer", 100 / 7),
        (["今日 は"], [["今日は"]], "cer", 0),
    ],
)
def test_known_scores(hypotheses, references, metric, expected):
    assert score(hypotheses, references, metric=metric) == pytest.approx(expected, abs=0.005)


def test_transposed_references_name_both_shapes():
    with pytest.raises(hopefear.InputError, match=r"\(2, 1\).*\(2,\)"):
        score(["a b c d", "x y z w"], [["a b c d"], ["e f g h"]])


@pytest.mark.parametrize(
    ("reference", "tokenizer"),
    [
        ("The word 中文 means Chinese.", "13a"),
        ("我昨天买了iPhone 15。", "zh"),
        ("今日は晴れです。", "char"),
        ("ฉันกินข้าว", "char"),
        ("오늘은 날씨가 좋다", "13a"),
    ],
)
def test_the_default_tokenizer_suits_the_script(reference, tokenizer):
    assert f"|tok:{tokenizer}|" in hopefear.score(["x"], [reference]).signature


@pytest.mark.parametrize("pieces", ["un@@ believ@@ able as it is", "▁un believ able ▁as ▁it ▁is"])
def test_pieces_are_joined_only_when_references_are_plain(pieces):
    joined = hopefear.score([pieces], ["unbelievable as it is"])
    assert joined.score == 100
    assert "pieces:joined" in joined.signature
    kept = hopefear.score([pieces], [pieces])
    assert kept.score == 100
    assert "pieces" not in kept.signature


def test_ter_refuses_a_book_on_one_line():
    with pytest.raises(hopefear.InputError, match="10,000 words"):
        score(["a " * 10_001], ["a"], metric="ter")


@pytest.mark.parametrize("pair", ["de-en", "en-zh"])
@pytest.mark.parametrize("metric", ORACLES)
def test_wmt22_matches_sacrebleu(data, pair, metric):
    """A slice of every system; benchmarks/agreement.py compares them whole."""

    def lines(path):
        return lzma.decompress(path.read_bytes()).decode().split("\n")[:-1][::16]

    references = [lines(path) for path in sorted((data / "wmt22" / pair).glob("ref.*"))]
    options = {"trg_lang": pair[-2:]} if metric == "bleu" else {}
    oracle = ORACLES[metric](references=references, **options)
    systems = [lines(path) for path in sorted((data / "wmt22" / pair).glob("hyp.*"))]
    expected = [oracle.corpus_score(system, None).score for system in systems]
    assert len(expected) >= 9
    assert [score(x, references, metric=metric) for x in systems] == pytest.approx(
        expected, abs=1e-9
    )
