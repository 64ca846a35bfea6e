"""Scores normalised within a list, and `--missing min`."""

import numpy as np
import pytest
from scipy.stats import rankdata

import hopefear

TWINS = {
    "z-score": lambda x: (x - x.mean()) / x.std() if np.ptp(x) else 0 * x,
    "min-max": lambda x: (x - x.min()) / (np.ptp(x) or 1),
    "rank": lambda x: (rankdata(x) - 1) / max(len(x) - 1, 1),
    None: lambda x: x,
}


@pytest.mark.parametrize("method", TWINS)
def test_scores_are_normalised_and_gaps_get_the_lowest(method):
    random, records, expected = np.random.default_rng(0), [], []
    for key in range(200):
        values = random.choice([-0.1, 0.1, 0.7, 3, np.nan], random.integers(1, 7))
        records += [{"id": key, "text": "t", "lm": x, "am": 5} for x in values.tolist()]
        known, scaled = ~np.isnan(values), np.zeros(len(values))
        if known.any():
            scaled[known] = TWINS[method](values[known])
            scaled[~known] = scaled[known].min()
        expected += scaled.tolist()
    options = {"missing": "min", "normalize": [f"lm={method}"] if method else []}
    exported = hopefear.export(records, **options).records
    assert [each["lm"] for each in exported] == pytest.approx(expected)
    assert {each["am"] for each in exported} == {5}


def hybrid(seed):
    """Each query scales `sparse` in its own way, and `dense` misses the worst documents."""
    random, records = np.random.default_rng(seed), []
    for key in range(150):
        scale, gains = 10 ** random.uniform(-2, 2), random.normal(size=8)
        for at, gain in enumerate(gains):
            sparse, dense = gain + random.normal(size=2)
            found = {"dense": dense} if dense > -0.5 else {}
            records.append(
                {"id": key, "text": str(at), "gain": gain, "sparse": scale * sparse} | found
            )
    return records


@pytest.mark.parametrize("name", ["w.txt", "w.json"])
def test_the_weights_remember_both(tmp_path, name):
    options = {"gain": "gain", "missing": "min"}
    plain = hopefear.tune(hybrid(0), **options)
    tuning = hopefear.tune(hybrid(0), normalize="z-score", output=tmp_path / name, **options)
    assert tuning.score > plain.score + 0.03
    winners = hopefear.rerank(hybrid(0), tmp_path / name).records
    assert np.mean([each["gain"] for each in winners]) == pytest.approx(tuning.score)


def test_a_table_is_normalised_before_its_losers_are_dropped(cli, write):
    write("list", "id,text,a,b", "0,x,100,0", "0,y,90,1", "0,z,0,0.5")
    write("weights", "a 1", "b 1")
    assert cli("rerank list --weights weights").out == "x\n"
    assert cli("rerank list --weights weights --normalize min-max").out == "y\n"
    write("capitals", "id,text,A,B", "0,x,100,0", "0,y,90,1", "0,z,0,0.5")
    assert cli("rerank capitals --weights weights --normalize a=min-max").out == "y\n"
    cli("rerank list --weights weights --normalize c=rank").fails_naming("--normalize c", "a, b")
    cli("rerank list --weights weights --normalize z").fails_naming("z-score, min-max, rank")
    cli("tune --decoder true --ref list --normalize rank").fails_naming("decoder", "--normalize")


def test_with_min_a_candidate_that_lacks_a_score_can_win(cli, write):
    rows = [("a", 0, -2), ("b", 9, "nan"), ("c", 1, -5)]
    write("list", *(f"0 ||| {text} ||| am= {am} lm= {lm} ||| 0" for text, am, lm in rows))
    write("weights", "am 1", "lm 1")
    cli("rerank list --weights weights").fails_naming("--missing min")
    assert cli("rerank list --weights weights --missing worst").out == "a\n"
    assert cli("rerank list --weights weights --missing min").out == "b\n"
    records = [{"id": 0, "text": None, "am": 9, "lm": 0}, {"id": 0, "text": "a", "am": 0}]
    assert hopefear.rerank(records, "weights", missing="min") == ["a"]
