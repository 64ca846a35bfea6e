"""Lists exactly as real decoders wrote them, against the figures published with them."""

import pytest

import hopefear


def tune(nbest, references, **options):
    tuning = hopefear.tune(nbest, references, **{"method": "mert", "restarts": 1} | options)
    winners = hopefear.rerank(nbest, tuning.weights)
    by_id = winners if winners.ids[0] == "0" else dict(zip(winners.ids, winners))
    settings = {name: options[name] for name in ("metric", "tokenize") if name in options}
    assert hopefear.score(by_id, references, **settings) == tuning.tuned
    return tuning


@pytest.mark.parametrize(
    ("nbest", "references", "init", "start"),
    [
        ("multi30k/nbest/dev.*", "multi30k/dev.en*", "multi30k/nbest/start.weights", 39.62),
        ("tatoeba/nbest/dev.*", "tatoeba/dev.en*", "multi30k/moses/moses.ini", 24.19),
        ("fisher/nbest/dev.*", "fisher/dev.en*", "multi30k/nbest/start.weights", 25.72),
        ("joshua/output.gold.xz", "joshua/reference.*", None, 24.17),
        ("zmert/cand_database.txt", "zmert/ref.*", None, 48.31),
        ("zmert/cand_database.txt", "zmert/ref.*", "zmert/weights", 44.29),
        ("zmert/cand_database.txt", "zmert/ref.*", "zmert/params.txt", 44.29),
        ("moses-old/nbest.1.gz", "moses-old/reference", None, 28.46),
    ],
)
@pytest.mark.filterwarnings("ignore:.* differ in (invisible characters|tags)")
def test_translation_lists(data, nbest, references, init, start):
    files, sets = sorted(data.glob(nbest)), sorted(data.glob(references))
    tuning = tune(files, sets, init=init and data / init, tokenize="none")
    assert tuning.start.score == pytest.approx(start, abs=0.005)
    assert tuning.score > tuning.start.score


@pytest.mark.parametrize(
    ("name", "words", "first", "oracle"),
    [("dev_other", 50_948, 8_541, 6_632), ("test_other", 52_343, 8_917, 6_913)],
)
def test_espnet_error_counts(data, name, words, first, oracle):
    folder = data / "espnet" / name
    tuning = tune(folder, folder / "ground_truth" / "text", metric="wer")
    errors = [each.score * words / 100 for each in (tuning.start, tuning.oracle)]
    assert errors == pytest.approx([first, oracle])


@pytest.mark.parametrize(("run", "first", "oracle"), [(1, 1_763, 1_331), (17, 614, 548)])
def test_spelling_error_counts(data, run, first, oracle):
    nbest, references = data / f"spelling/run{run}.best100.out.gz", data / "spelling/dev.norm.xz"
    tuning = tune(nbest, references, metric="wer")
    errors = [each.score * 70_596 / 100 for each in (tuning.start, tuning.oracle)]
    assert errors == pytest.approx([first, oracle])
    decoded = tune(nbest, references, metric="wer", init=data / f"spelling/run{run}.dense")
    assert decoded.start.score == pytest.approx(tuning.start.score, abs=0.01)


@pytest.mark.parametrize(
    ("name", "sentences"),
    [
        ("plain.nbest.xz", 100),
        ("align.nbest", 30),
        ("word_scores.nbest", 30),
        ("align_word_scores.nbest", 30),
        ("rescored.nbest", 20),
    ],
)
def test_marian_lists(data, name, sentences):
    weights = {"F0": 1, "Score": 0}
    winners = hopefear.rerank(data / "marian" / name, weights)
    assert len(winners) == sentences
    assert not any("|||" in text for text in winners)


def test_moses_starting_point_pairs_by_position(data):
    folder = data / "moses-old"
    tuning = tune(folder / "nbest.1.gz", folder / "reference", init=folder / "INIT")
    assert list(tuning.weights)[6:9] == ["d[6]", "lm", "tm[0]"]
