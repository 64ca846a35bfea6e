"""What `tune` may claim. benchmarks/claims.py runs 200 trials of each kind of noise."""

import sys

import numpy as np
import pytest

import hopefear
from hopefear.lists.readers import read_candidates
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.parallel import Workers
from hopefear.tuning.command import misranked_share

pytestmark = pytest.mark.filterwarnings("ignore:the tuned weights do worse")


def records_of(values, gains, **fields):
    """`fields` are functions of the sentence and the rank."""
    fields = {"id": lambda at, _: f"q{at}", "text": lambda at, rank: f"{at} {rank}"} | fields
    return [
        {name: of(at, rank) for name, of in fields.items()}
        | {f"f{column}": value for column, value in enumerate(values[at, rank].tolist())}
        | {"gain": float(gains[at, rank])}
        for at, rank in np.ndindex(gains.shape)
    ]


def tune(records, **options):
    return hopefear.tune(records, gain="gain", threads=1, **{"repeats": 1} | options)


def noise(seed, sentences, width=10):
    random = np.random.default_rng(seed)
    return random.normal(size=(sentences, 6, width)), random.normal(size=(sentences, 6))


def test_repeated_questions_earn_no_claim():
    claims = 0
    for seed in range(20):
        values, gains = (np.concatenate([each, each]) for each in noise(seed, 60, width=30))
        tuning = tune(records_of(values, gains), seed=seed)
        assert (tuning.groups.size, tuning.grouped_by) == (60, ["candidates"])
        claims += tuning.significant
    assert claims <= 1


@pytest.mark.parametrize(
    ("fields", "by"),
    [
        ({"question": lambda at, _: f"why {at % 60}?"}, "question"),
        ({"Source": lambda at, _: f"satz {at % 60}"}, "Source"),
        ({"meta": lambda at, _: {"prompt": f"p{at % 60}"}}, "meta.prompt"),
        ({"doc_id": lambda at, _: at % 60}, "doc_id"),
        ({"text": lambda at, rank: f"{at % 60} {(rank + at // 60) % 6}"}, "candidates"),
        ({"text": lambda at, rank: f"{at % 60} {rank + at // 60}"}, "candidates"),
    ],
)
def test_lists_of_one_question_share_a_fold(fields, by):
    tuning = tune(records_of(*noise(0, 120), **fields))
    assert tuning.groups.numbers.tolist() == [*range(60)] * 2
    assert tuning.as_dict()["grouped_by"] == [by]


def test_copies_in_a_pool_share_a_fold():
    values, gains = (np.concatenate([each, each[:, ::-1]]) for each in noise(0, 30))
    tuning = hopefear.tune(hopefear.Pool.from_arrays(values, gains), repeats=1)
    assert tuning.groups.numbers.tolist() == [*range(30)] * 2


@pytest.mark.parametrize(
    "fields",
    [
        {"text": lambda _, rank: "ABCDEF"[rank]},
        {"text": lambda at, rank: "ABCD"[hash((at, rank)) % 4]},
        {"text": lambda at, rank: f"{at} {rank}" if rank > 1 else "I don't know"},
        {"source": lambda at, _: ["web", "news", "books"][at % 3]},
        {"speaker": lambda *_: "me"},
        {"doc_id": lambda _, rank: rank},
    ],
)
def test_categories_and_stock_answers_join_no_lists(fields):
    assert tune(records_of(*noise(0, 120), **fields)).groups.size == 120


def speakers(count):
    """Each speaker has a feature that helps, and is noise for the others."""
    values, _ = noise(0, 30 * count, width=count)
    gains = values[np.arange(len(values)), :, np.arange(len(values)) % count]
    return records_of(values, gains, speaker=lambda at, _: f"s{at % count}")


def test_speakers_share_a_fold_unasked():
    records = speakers(8)
    assert tune(records, group="none").gain.low > 0
    tuning = tune(records)
    assert not tuning.significant
    assert "240 sentences in 8 groups by speaker" in str(tuning)


def test_few_speakers_give_weights_but_no_estimate():
    tuning = tune(speakers(3))
    assert tuning.weights == tune(speakers(3), group="none").weights
    assert (tuning.gain, tuning.significant) == (None, None)
    assert "only 3 groups by speaker" in tuning.verdict
    assert "pass group='none'." in tuning.verdict


def test_a_recogniser_s_ids_open_with_the_speaker(write):
    random = np.random.default_rng(0)
    ids = [f"{speaker}-{take}" for speaker, take in np.ndindex(12, 3)]
    for rank in (1, 2):
        write(f"dev/{rank}best_recog/text", *(f"{key} {key} w{rank}" for key in ids))
        write(f"dev/{rank}best_recog/score", *(f"{key} {random.normal()}" for key in ids))
    tuning = hopefear.tune("dev", {key: f"{key} w{random.integers(1, 3)}" for key in ids})
    assert (tuning.groups.size, tuning.grouped_by) == (12, ["id prefix"])


@pytest.mark.parametrize("sentences", [5, 8])
def test_a_few_sentences_of_noise_earn_no_claim(sentences):
    trials = (hopefear.Pool.from_arrays(*noise(seed, sentences, width=2)) for seed in range(40))
    assert sum(bool(hopefear.tune(x, repeats=1, threads=1).significant) for x in trials) <= 2


def test_the_best_fixed_place_outranks_a_weak_first_candidate():
    values, gains = noise(0, 300, width=2)
    gains += [-3, 0, 0, 2, 0, 0]
    values[..., 0] += 0.2 * gains
    tuning = tune(records_of(values, gains))
    assert tuning.gain.low > 0
    assert tuning.best_place == (4, pytest.approx(gains[:, 3].mean()))
    assert not tuning.significant
    assert "Tuning helps" not in tuning.verdict
    assert f"trails the best fixed place (candidate 4, {gains[:, 3].mean():.4f})" in tuning.verdict
    assert "best single feature (f0" in tuning.verdict


def test_tuning_does_not_help_where_it_trails_one_feature():
    values, gains = noise(0, 300, width=2)
    gains += values @ [2, 0.5]
    tuning = tune(records_of(values, gains), init={"f0": 0, "f1": 0}, fix="f0")
    assert tuning.gain.low > 0
    assert not tuning.significant
    assert "Tuning helps" not in tuning.verdict
    assert "trails the best single feature (f0" in tuning.verdict


def test_places_count_the_duplicates_that_were_dropped():
    lists = [["a", "a", "b"], ["c", "d", "d"], ["e"]]
    scores = [[1, 1, 0], [1, 0, 0], [0]]
    tuning = hopefear.tune(lists, ["b", "d", "e"], features=scores, metric="wer")
    assert tuning.best_place == (3, 0)


@pytest.mark.parametrize("form", [lambda x: x, lambda x: 1 - x, lambda x: 100 * x])
@pytest.mark.parametrize("share_right", [0.5, 0.1])
def test_nearly_the_label(form, share_right):
    values, _ = noise(0, 200, width=2)
    random = np.random.default_rng(1)
    labels = random.random((200, 6)) < share_right
    values[..., 1] = form(labels ^ (random.random(labels.shape) < 0.03))
    with pytest.warns(hopefear.InputWarning, match="f1 alone reaches the oracle, or nearly"):
        tune(records_of(values, labels))


@pytest.mark.filterwarnings("error:feature .* alone")
def test_a_rare_flag_is_no_copy_of_a_rare_label():
    values, _ = noise(0, 200, width=2)
    labels, values[..., 1] = np.random.default_rng(1).random((2, 200, 6)) < 0.02
    assert tune(records_of(values, labels)).oracle.score > 0


DECODER = """
import sys
weights = dict(line.split() for line in open(sys.argv[1]))
for sentence in range(40):
    rows = []
    for rank in range(4):
        words = ["w"] * (2 + (rank * 7 + sentence) % 5)
        a, b = (-len(words) * (1 + (sentence * x + rank * y) % 11 / 9) for x, y in [(3, 5), (5, 2)])
        total = float(weights["F0"]) * a + float(weights["F1"]) * b
        rows.append((total / len(words) ** float(sys.argv[2]), " ".join(words), a, b))
    for total, text, a, b in sorted(rows, reverse=True):
        print(f"{sentence} ||| {text} ||| F0= {a:.6g} F1= {b:.6g} ||| {total:.6g}")
"""


@pytest.mark.parametrize("normalised", [False, True])
def test_a_decoder_that_ranks_otherwise(cli, write, normalised):
    write("decoder.py", DECODER)
    write("init", "F0 1", "F1 1")
    write("ref", *["w w w w w w"] * 40)
    command = f"{sys.executable} decoder.py {{weights}} {int(normalised)}"
    run = cli("tune --ref ref --metric wer --init init -o out --rounds 2 --json --decoder", command)
    assert ("do not reproduce the decoder's order" in run.err) == normalised
    assert ("No gain can be claimed" in run.json["verdict"]) == normalised
    assert (run.json["gain"] is None) == normalised
    assert bool(run.json["significant"]) != normalised


def test_moses_hidden_penalty_for_unknown_words_is_no_other_ranking(data):
    weights = hopefear.read_weights(data / "multi30k/nbest/start.weights")
    found = read_candidates(data / "tatoeba/nbest/dev.run1.nbest.xz", ReaderOptions(), Workers())
    assert misranked_share(found, weights) == 0
    assert misranked_share(found, weights.updated({"LM0": 0.1})) > 0.1
