"""Consensus that is weighted by a score or taken over a field, and reranking by it alone."""

import json

import naive
import numpy as np
import pytest
import sacrebleu

import hopefear


def column(records, request, name=None, **options):
    exported = hopefear.export(records, add=request, **options).records
    return [each[name or request] for each in exported]


def probabilities(scores, temperature):
    masses = np.exp(np.array(scores) / temperature)
    return masses / masses.sum()


@pytest.mark.parametrize("temperature", [0.5, -3])
@pytest.mark.parametrize("field", ["", ":chrf:summary"])
def test_model_based_mbr_matches_its_formula(temperature, field):
    random, chrf, records, expected = np.random.default_rng(0), sacrebleu.CHRF(), [], []
    for key, size in enumerate([9, 1, 4, 9]):
        texts = [naive.sentence(random, 3, "ab", 1) for _ in range(size)]
        scores = random.integers(3, size=size).tolist()
        for text, score in zip(texts, scores):
            records.append({"id": key, "text": "" if field else text, "summary": text, "lm": score})
            gains = [chrf.sentence_score(text, [other]).score for other in texts]
            expected.append(probabilities(scores, temperature) @ gains)
    name = f"consensus{field}@lm"
    assert column(records, f"{name}/{temperature}", name) == pytest.approx(expected)


def test_votes_are_by_value_and_blanks_do_not_agree():
    answers = [None, "", None, None, "x", 18, "18.0", " 18", 10**20, 10**20 + 1]
    records = [{"id": 0, "text": "t", "final": x, "reward": at} for at, x in enumerate(answers)]
    shares = [0, 0, 0, 0, 0.1, 0.3, 0.3, 0.3, 0.1, 0.1]
    assert column(records, "consensus:final") == pytest.approx(shares)
    assert column(records, "consensus:ser:final")[4:6] == pytest.approx([-100, -80])
    votes = probabilities(range(4, 10), 1)
    expected = [0, 0, 0, 0, votes[0], *[votes[1:4].sum()] * 3, *votes[4:]]
    assert column(records, "consensus:final@reward") == pytest.approx(expected)
    assert column(records[:4], "consensus:final@reward") == [0] * 4


def test_short_texts_agree_by_bleu():
    lists = [["", "no", "thank you", "thank you", "thank me"]]
    half = (1 / 2 * 1 / 2) ** (1 / 4)  # a word of two, and half a match for the pair of them
    expected = [0, 0, 25 + 25 * half, 25 + 25 * half, 50 * half]
    assert column(lists, "consensus:bleu") == pytest.approx(expected)


def test_a_huge_score_overflows_nothing():
    records = [{"id": 0, "text": text, "lm": x} for text, x in zip("abb", [1e90, -1e9, 0])]
    assert column(records, "consensus:text@lm/0.001", "consensus:text@lm") == [1, 0, 0]


def test_reranking_needs_no_weights(cli, write):
    rows = [("p", 7, 9), ("a b c", 5, 0), ("a b d", 5, 1), ("a b e d", 6, "")]
    write("list", "id,text,Final,LM", *(f"0,{text},{x},{lm}" for text, x, lm in rows))
    assert cli("rerank list --add consensus").out == "a b e d\n"
    assert cli("rerank list --add consensus:final").out == "a b c\n"
    cli("rerank list --add consensus:final@lm").fails_naming("line 5", "--missing")
    assert cli("rerank list --add consensus:final@lm --missing min").out == "p\n"
    assert (
        cli("rerank list --add lm/chars,consensus:final@lm/chars/99 --missing min").out == "a b c\n"
    )
    for options in ("", "--add words", "--add consensus,words"):
        cli(f"rerank list {options}").fails_naming("--weights", "--add consensus")
    cli("rerank list --add consensus:chfr").fails_naming("chfr", "chrf", "nor a field")
    cli("rerank list --add consensus@lm/0").fails_naming("temperature")
    cli("rerank list --add consensus@am").fails_naming("no feature am")
    for name, text in zip("ABC", ["x y", "u v", "u v"]):
        write(name, text)
    assert cli("rerank A B C --format systems --add consensus:text").out == "u v\n"


def samples(seed, sign=1, questions=300):
    """The reward is the log odds of being right, times 10, and wrong answers often agree."""
    random = np.random.default_rng(seed)
    return [
        {"id": key, "text": f"{key} {at}", "final": 0 if right else int(random.integers(1, 4))}
        | {"reward": sign * 10 * random.normal(right), "correct": right}
        for key in range(questions)
        for at, right in enumerate((random.random(12) < 0.3).tolist())
    ]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tuned_temperature_beats_both_the_vote_and_the_best_of_n(cli, write, sign):
    write("list", *map(json.dumps, samples(0, sign)))
    tuned = cli("tune list --gain correct --add consensus:final@reward -o w --json").json
    weights = hopefear.read_weights("w")
    assert set(weights) == {"reward", "consensus:final@reward"}
    assert 3 < sign * float(weights.settings["add"][0].split("/")[1]) < 50

    def share(records, *weights, **options):
        winners = hopefear.rerank(records, *weights, **options).records
        return 100 * np.mean([each["correct"] for each in winners])

    assert share(samples(0, sign), weights) == pytest.approx(tuned["score"])
    new = samples(1, sign, 1000)
    rivals = share(new, {"reward": sign, "final": 0}), share(new, add="consensus:final")
    assert share(new, weights) > max(rivals) + 1.5


def test_a_feature_follows_the_tuned_one_that_it_is_made_from(generated):
    add = ["language/words", "consensus@language/words/2", "consensus:wer@translation"]
    tuning = naive.tune(generated, add=add, method="mira", normalize="z-score")
    exported = hopefear.export(
        generated.candidates, weights=tuning.weights, features=generated.features
    )
    for name, values in zip(tuning.pool.features.names, tuning.pool.features.dense):
        assert [each[name] for each in exported.records] == values.tolist()


def test_a_consensus_keeps_the_tokens_that_it_was_tuned_with():
    lists = [["今天下雨了吗", "今天下雨了", "明天下雪了吗"]] * 2
    tuning = hopefear.tune(lists, ["今天下雨了"] * 2, add="consensus:bleu", method="mert")
    mixed = [["extraordinarily 下雨了吗", "extraordinarily 下雨了"]]
    by_words = hopefear.export(mixed, add="consensus:bleu").records[0]["consensus:bleu"]
    as_tuned = hopefear.export(mixed, weights=tuning.weights).records[0]["consensus:bleu"]
    expected = sacrebleu.sentence_bleu(mixed[0][0], mixed[0][1:], tokenize="zh").score
    assert as_tuned == pytest.approx(expected)
    assert by_words != pytest.approx(expected)
