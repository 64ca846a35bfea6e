"""Scores from elsewhere, users' own objectives and conventions, derived features and bounds."""

import json
from pathlib import Path

import naive
import numpy as np
import pytest
import sacrebleu
from naive import tune

import hopefear
from hopefear.learners.methods import METHODS


def derived(candidates, name, **options):
    """The added column, for the distinct candidates of lists with no other feature."""
    references = [own[-1] for own in candidates]
    pool = hopefear.tune(candidates, references, add=name, method="mira", **options).pool
    return pool.features.dense[-1].tolist()


@pytest.mark.parametrize(
    "scores",
    [
        ["0", "5", "0", "0", "9"],
        ["1 4 9", "0 1 5", "1 1 0", "1 2 0", "1 3 0"],
        ["id,rank,lm", "1,3,9", "0,0,5", "1,0,0", "1,1,0", "1,2,0"],
        ["1-4 9", "0-1 5", "1-1 0", "1-2 0", "1-3 0"],
        [
            json.dumps({"id": i, "rank": r, "lm": x})
            for i, r, x in [(1, 4, 9), (0, 1, 5), (1, 1, 0), (1, 2, 0), (1, 3, 0)]
        ],
    ],
)
def test_scores_join_before_anything_is_sorted_or_dropped(cli, write, scores):
    rows = [(1, "a", -1), (0, "z", 0), (1, "a", -1), (1, "a", -2), (1, "b", -3)]
    write("list", *(f"{key} ||| {text} ||| am= {score} ||| 0" for key, text, score in rows))
    write("ref", "z", "b")
    write("lm", *scores)
    assert cli("export list").out == "a\nz\na\na\nb\n"
    assert json.loads(cli("export list --output jsonl").out.splitlines()[-1]) == {
        "id": 1,
        "text": "b",
        "rank": 4,
    }
    assert cli("tune list --ref ref --metric wer --feature lm=lm --fix am=1 -o weights").status == 0
    out = cli("rerank list --weights weights --feature lm=lm --output jsonl").out
    assert [(x["text"], x["lm"]) for x in map(json.loads, out.splitlines())] == [("z", 5), ("b", 9)]
    cli("rerank list --weights weights").fails_naming("no feature lm", "--feature")
    cli("tune list --ref ref --feature lm=lm -o lm").fails_naming("overwrite an input")


@pytest.mark.parametrize(
    ("scores", "named"),
    [
        (["0", "0"], ["2 scores", "3 candidates"]),
        (["0", "x", "0"], ["line 2", "'x'"]),
        (["0", "-inf", "0"], ["line 2", "--missing"]),
        (["0 1 0", "0 2 0"], ["id 0 rank 3", "--missing"]),
        (["0 1 0", "0 1 0"], ["line 2", "already"]),
    ],
)
def test_bad_score_files(cli, write, scores, named):
    write("list", *(f"0 ||| {text} ||| am= {-at} ||| 0" for at, text in enumerate("aab")))
    write("ref", "b")
    cli("tune list --ref ref --feature", f"lm={write('lm', *scores)}").fails_naming("lm", *named)


@pytest.mark.parametrize("lm", [1, -1])
def test_missing_scores(cli, write, lm):
    rows = [(0, "a", 0, "-inf"), (0, "b", 1, "-inf"), (1, "c", 999, "nan"), (1, "d", 0, "-5")]
    write("list", *(f"{key} ||| {text} ||| am= {am} lm= {x} ||| 0" for key, text, am, x in rows))
    write("weights", "am 1", f"lm {lm}")
    cli("rerank list --weights weights").fails_naming("line 1", "--missing")
    assert cli("rerank list --weights weights --missing worst").out == "b\nd\n"


def test_missing_sentences(cli, write):
    write("ref", "u1 a b", "u2 c")
    write("hyp", "u1 a b")
    write("list", "id,text,f", "u1,a b,1", "u1,a,0")
    for command in ("score hyp", "tune list"):
        cli(f"{command} --ref ref --metric wer").fails_naming("u2", "--missing")
        result = cli(f"{command} --ref ref --metric wer --missing worst --json").json
        assert result["score"] == pytest.approx(33.33, abs=0.005)
    write("ref", "a", "b c", "d")
    write("list", "0 ||| a ||| f= 1 ||| 0", "2 ||| d ||| f= 1 ||| 0")
    assert cli("tune list --ref ref --metric wer --missing worst --json").json["score"] == 50


def test_case_and_punctuation(cli, write):
    write("hyp", "a b")
    write("ref", "A B")
    plain = cli("score hyp --ref ref --metric wer --json")
    assert plain.json["score"] == 100
    assert "--lowercase" in plain.err
    write("ref", "«A», B.")
    assert cli("score hyp --ref ref --metric wer --lowercase --json").json["score"] == 100
    result = cli("score hyp --ref ref --metric wer --lowercase --strip-punctuation --json").json
    assert result["score"] == 0
    assert "case:lc|tok:none|punct:no" in result["signature"]


def test_unspaced_script(cli, write):
    write("hyp", "今日 は")
    write("ref", "今日は")
    assert "CER suits" in cli("score hyp --ref ref --metric wer").err
    dropped, counted = (
        cli(f"score hyp --ref ref --metric cer --json {x}").json for x in ("", "--spaces")
    )
    assert (dropped["score"], round(counted["score"])) == (0, 33)
    assert "space:no" in dropped["signature"]
    assert "space:yes" in counted["signature"]


def test_edits_add_up():
    random = np.random.default_rng(0)
    for _ in range(50):
        output, reference = (naive.sentence(random, shortest=1) for _ in range(2))
        swaps, insertions, deletions, words = hopefear.score(
            [output], [reference], metric="wer"
        ).edits.values()
        assert swaps + insertions + deletions == naive.edit_distance(
            output.split(), reference.split()
        )
        assert words + insertions - deletions == len(output.split())
        assert min(swaps, insertions, deletions) >= 0


@pytest.mark.parametrize("labels", [(True, False), (1, 0), ("True", "False")])
def test_a_label_among_the_scores(cli, write, labels):
    right, wrong = labels
    rows = [
        (0, 1, wrong),
        (0, 2, right),
        (1, 5, wrong),
        (1, 1, right),
        (2, 0, wrong),
        (2, 3, right),
    ]
    records = [{"id": key, "text": f"t{x}", "reward": x, "correct": ok} for key, x, ok in rows]
    write("list", *map(json.dumps, records))
    tuned = cli("tune list --gain correct -o weights --json")
    assert list(tuned.json["weights"]) == ["reward"]
    assert tuned.json["score"] == pytest.approx(200 / 3)
    assert "alone reaches" not in tuned.err
    assert cli("rerank list --weights weights").out == "t2\nt5\nt3\n"
    assert cli("tune list --loss correct --json").json["score"] == pytest.approx(100 / 3)
    write(
        "list", *(json.dumps(x | {"leak": (x["correct"] == right and 1.0) or 0.0}) for x in records)
    )
    assert "leak alone reaches the oracle" in cli("tune list --gain correct").err
    cli("tune list --gain corect").fails_naming("no field corect")
    cli("tune list").fails_naming("--ref", "--gain")


def test_a_gain_may_come_from_a_file(cli, write):
    write("list", "0 ||| a ||| f= 1 ||| 0", "0 ||| b ||| f= 0 ||| 0")
    tuned = cli(
        "tune list --gain comet --json --feature", f"comet={write('comet', 0.25, 0.75)}"
    ).json
    assert (tuned["score"], list(tuned["weights"])) == (75, ["f"])


def test_a_callable_runs_once_per_candidate(generated):
    calls = []

    def overlap(text, reference):
        calls.append(text)
        return len(set(text.split()) & set(reference.split()))

    tuning = tune(generated, gain=overlap)
    assert len(calls) == 150 * 12
    winners = hopefear.rerank(generated.candidates, tuning.weights, features=generated.features)
    assert (
        tuning.score
        == np.mean(list(map(overlap, winners, generated.references)))
        > tuning.start.score
    )
    alone = hopefear.tune([["a", "bb"]], features=[0, 1], loss=lambda row: -2 * len(row["text"]))
    assert alone.score == -4


def test_one_huge_loss_does_not_round_the_others_away():
    losses = [[40.4, 20.2, 1e12], [40.4, 20.2, 30]]
    tuning = hopefear.tune([list("abc")] * 2, features=[[2, 1, 1.5]] * 2, loss=losses)
    assert (tuning.start.score, tuning.score) == pytest.approx((40.4, 20.2))


def test_a_pool_remembers_its_derived_features(generated):
    first = tune(generated, add="words,consensus", metric="wer", method="mira")
    again = hopefear.tune(first.pool, method="mert", restarts=0)
    winners = hopefear.rerank(generated.candidates, again.weights, features=generated.features)
    assert hopefear.score(winners, generated.references, metric="wer").score == again.score
    with pytest.raises(hopefear.InputError, match="has its metric"):
        hopefear.tune(first.pool, metric="bleu")


def test_a_metric_that_fails():
    with pytest.raises(hopefear.InputError, match="'nan' for candidate 2 of id 0, 'b'"):
        hopefear.tune(
            [["a", "b"]], ["a"], features=[0, 1], metric=lambda x, _: np.nan if x == "b" else 1
        )


@pytest.mark.parametrize("group", ["speaker", "prefix", "utt2spk", "lines"])
def test_groups_stay_within_one_fold(write, group):
    """Each speaker has a feature of their own, which helps no other speaker."""
    random, records = np.random.default_rng(0), []
    for speaker, sentence, _ in np.ndindex(10, 12, 4):
        value = random.normal()
        own = {"id": f"s{speaker}-{sentence}", "speaker": speaker, "text": "", "gain": value}
        records.append(own | {f"f{speaker}": value})
    write("utt2spk", *{f"{x['id']} {x['speaker']}" for x in records})
    write("lines", *(x["speaker"] for x in records[::4]))
    options = {"gain": "gain", "init": {"f0": 0}, "fields": [f"f{n}" for n in range(10)]}
    assert hopefear.tune(records, group="none", **options).significant
    assert hopefear.tune(records, group=group, **options).gain.value == 0


@pytest.mark.filterwarnings("ignore::hopefear.InputWarning")
def test_counts_and_ranks():
    lists = [["a b@@ c", "", "é  f g"], ["x"]]
    assert derived(lists, "words") == derived(lists, "length") == [2, 0, 3, 1]
    assert derived(lists, "chars") == [3, 0, 3, 1]
    assert derived(lists, "rank") == [1, 2, 3, 1]


@pytest.mark.filterwarnings("ignore::hopefear.InputWarning")
@pytest.mark.parametrize(
    ("metric", "oracle"), [("chrf", sacrebleu.CHRF()), ("ter", sacrebleu.TER())]
)
def test_consensus_counts_repeats(metric, oracle):
    random = np.random.default_rng(1)
    lists = [[naive.sentence(random, 3, "ab", 1) for _ in range(size)] for size in (9, 1, 4, 9, 2)]
    expected = [
        sum(oracle.sentence_score(text, [x]).score for x in own[:at] + own[at + 1 :])
        / max(len(own) - 1, 1)
        for own in lists
        for at, text in enumerate(own)
        if text not in own[:at]
    ]
    expected = np.array(expected) * (1 if metric == "chrf" else -1)
    assert len(expected) < sum(map(len, lists))
    assert derived(lists, "consensus", metric=metric) == pytest.approx(expected)
    assert derived(lists, f"consensus:{metric}") == pytest.approx(expected)


@pytest.mark.parametrize("name", ["w.txt", "w.json", "w.ini"])
def test_weights_bring_their_derived_features(generated, tmp_path, name):
    add, path = ["chars", "rank", "consensus", "language/words"], tmp_path / name
    tuning = tune(generated, add=add, metric="wer", lowercase=True, method="mira", output=path)
    assert list(tuning.weights)[-4:] == add
    winners = hopefear.rerank(generated.candidates, path, features=generated.features)
    assert hopefear.score(winners, generated.references, metric="wer").score == tuning.score
    assert tune(generated, init=path, metric="wer", method="mira").start.score == tuning.score


def test_the_exponent_is_recovered():
    random = np.random.default_rng(2)
    lengths, quality = random.integers(1, 30, (200, 8)), random.normal(-3, 1, (200, 8))
    lists = [["w " * n for n in own] for own in lengths]
    tuning = hopefear.tune(
        lists, gain=quality, features={"lm": quality * lengths**0.6}, add="lm/words", fix="lm=0"
    )
    assert float(tuning.weights.settings["add"][0].split("^")[1]) == pytest.approx(0.6, abs=0.07)


def test_weights_in_format_one_open(cli, write):
    settings = '{"version": 1, "add": ["lm/words^0.5"], "ignore": ["ok"], "requires": ["lm/words"]}'
    write("weights", f"# hopefear settings: {settings}", "lm 0.0", "lm/words 1.0")
    write("list", "id,text,lm,ok", "0,a,-1,9", "0,a b c d,-1.9,0", "1,a,-1,0", "1,a b c d,-2.1,9")
    assert cli("rerank list --weights weights").out == "a b c d\na\n"
    write("weights", Path("weights").read_text().replace('"version": 1', '"version": 3'))
    cli("rerank list --weights weights").fails_naming("upgrade")


@pytest.mark.parametrize("method", METHODS)
def test_bounds_and_signs(generated, method):
    options = {"method": method, "fix": "translation=1"}
    free = tune(generated, **options).weights
    assert free["length"] > 0.5
    assert free["language"] > 0
    tuning = tune(generated, bound="length=0.1:0.5", sign={"language": "-"}, **options)
    assert 0.1 <= tuning.weights["length"] <= 0.5
    assert tuning.weights["language"] <= 0
    unscaled = tune(
        generated, method=method, bound={"length": (None, 0.01)}, sign="noise=+"
    ).weights
    assert unscaled["length"] <= 0.01
    assert unscaled["noise"] >= 0


def test_single_features_and_drop_costs(generated):
    tuning = tune(generated)

    def score(weights):
        winners = hopefear.rerank(generated.candidates, weights, features=generated.features)
        return hopefear.score(winners, generated.references).score

    zeros = dict.fromkeys(tuning.weights, 0)
    alone = {name: max(score(zeros | {name: sign}) for sign in (1, -1)) for name in zeros}
    assert tuning.best_single == max(alone.items(), key=lambda item: item[1])
    costs = {name: tuning.score - score({**tuning.weights, name: 0}) for name in zeros}
    assert tuning.drop_costs == pytest.approx(costs)
