import json
from itertools import product

import numpy as np
import pytest

import hopefear


@pytest.fixture
def outputs(write):
    write("ref", "a b c d", "e f g h")
    write("one", "a b c d", "e f g x")
    write("two", "a b c d", "e f g x")
    write("worse", "a b x d", "e x g x")


@pytest.mark.usefixtures("outputs")
@pytest.mark.parametrize("test", ["randomization", "bootstrap"])
def test_identical_systems_with_one_run_each(cli, test):
    command = f"compare --ref ref --system A=one --system B=two --test {test}"
    figures = cli(command, "--json").json["systems"][1]["metrics"]
    assert list(figures) == ["BLEU", "chrF", "TER", "length"]
    assert {(x["difference"], x["p"], x["s_test"]) for x in figures.values()} == {(0, 1, None)}
    assert "n/a" in cli(command).out


@pytest.mark.usefixtures("outputs")
def test_latex_escapes_names_and_runs_may_be_uneven(cli):
    out = cli(
        "compare --ref ref --metric wer --latex --system a_1&%=one,worse --system \\x=two"
    ).out
    assert r"WER & a\_1\&\% & 25.00 &" in out
    assert r"\textbackslash{}x & 12.50 &" in out


@pytest.mark.usefixtures("outputs")
def test_a_short_run_is_named(cli, write):
    write("short", "a")
    cli("compare --ref ref --system A=one,short").fails_naming("short has 1 line", "2 lines")


def test_randomisation_matches_enumeration_and_s_sel_its_formula():
    errors = np.random.default_rng(0).integers(4, size=(2, 10))
    errors[1] += errors[1] < 1
    systems = {name: ["x " * n + "a " * (4 - n) for n in own] for name, own in zip("AB", errors)}
    figures = hopefear.compare(systems, ["a a a a"] * 10, metric="wer").systems["B"]["WER"]
    differences = errors[1] - errors[0]
    by_chance = np.array(list(product((1, -1), repeat=10))) @ differences
    assert figures.p == pytest.approx((abs(by_chance) >= abs(differences.sum())).mean(), abs=0.015)
    assert figures.s_sel == pytest.approx(25 * errors[1].std() / np.sqrt(10), rel=0.03)


def test_keyed_runs_join_by_id(cli, write):
    write("ref", "u1 a b", "u2 c d")
    write("one", "u1 a b", "u2 c x")
    write("two", "u2 c x", "u1 a b")
    systems = cli("compare --ref ref --metric wer --system A=one --system B=two --json").json[
        "systems"
    ]
    assert [(each["score"], each["p"]) for each in systems] == [(25, None), (25, 1)]


def test_multeval_example(data):
    folder = data / "multeval"
    runs = {name: sorted(folder.glob(f"*.{name}.*")) for name in ("baseline", "sys1", "sys2")}
    references = list(folder.glob("refs.*"))
    systems = hopefear.compare(runs, references, metrics=["bleu", "ter"], tokenize="none").systems
    published = {
        "baseline": [(18.5, 0.3, 0.1), (65.7, 0.4, 0.2), (107.5, 0.4, 0.1)],
        "sys1": [(18.8, 0.3, 0.3), (64.8, 0.4, 0.6), (107.7, 0.3, 0.7)],
    }
    for name, expected in published.items():
        assert [x[:3] for x in systems[name].values()] == pytest.approx(
            np.array(expected), abs=0.06
        )
    assert [x.p for x in systems["sys1"].values()] == pytest.approx([0, 0, 0.09], abs=0.015)
    assert [x.p for x in systems["sys2"].values()] == [1, 1, 1]


@pytest.fixture
def speakers(write):
    """B is better for two of eight speakers and worse for one, in every sentence of theirs."""
    keys = [f"spk{speaker}-{at}" for at in range(25) for speaker in range(8)]
    names = [key.partition("-")[0] for key in keys]
    write("ref", *(f"{key} a" for key in keys))
    for system, wrong in (("A", ("spk0", "spk1")), ("B", ("spk2",))):
        write(system, *(f"{key} {'x' if x in wrong else 'a'}" for key, x in zip(keys, names)))
    write("utt2spk", *sorted(map("{} {}".format, keys, names)), "spk9-0 spk9")
    write("lines", *names)
    write("documents", *(f"news\t{name}" for name in names))
    write("ref.tsv", "id\tspeaker\ttext", *map("{}\t{}\ta".format, keys, names))
    records = ({"id": key, "ref": "a", "speaker": int(key[3])} for key in reversed(keys))
    write("ref.jsonl", *map(json.dumps, records))
    return dict(zip(keys, names))


@pytest.mark.usefixtures("speakers")
@pytest.mark.parametrize(
    "options",
    [
        *(f"--ref ref --group {group}" for group in ("prefix", "utt2spk", "lines", "documents")),
        *(f"--ref ref.{suffix} --group speaker" for suffix in ("tsv", "jsonl")),
    ],
)
def test_groups_are_resampled_whole(cli, options):
    command = "compare --metric wer --system A --system B"
    apart = cli(f"{command} --ref ref --json").json["systems"][1]
    result = cli(f"{command} {options} --json").json
    grouped = result["systems"][1]
    assert apart["p"] < 0.01
    assert (result["groups"], grouped["difference"], grouped["p"]) == (8, apart["difference"], 1)
    assert grouped["s_sel"] == pytest.approx(100 * np.sqrt(7 / 64 / 8), rel=0.03)
    assert "over 8 groups by" in cli(f"{command} {options}").out


def test_groups_in_python_and_their_mistakes(cli, write, speakers):
    for group in (speakers, list(speakers.values())):
        assert hopefear.compare({"A": "A", "B": "B"}, "ref", metric="wer", group=group).groups == 8
    command = "compare --metric wer --system A --system B --ref ref"
    assert "only 8 groups" in cli(f"{command} --group prefix --test bootstrap").err
    cli(f"{command} --group speaker").fails_naming("speaker", "neither a file nor a field")
    cli(f"{command} --group", write("short", "a", "b")).fails_naming("200", "short has 2")
    cli(f"{command} --group", write("few", "spk0-0 a")).fails_naming("no value for id spk1-0")
    cli(f"{command} --group", write("one", *["a"] * 200)).fails_naming("one group")
    cli(f"{command} --no-keyed --group prefix").fails_naming("needs ids")
    cli(f"{command} --no-keyed --group utt2spk").fails_naming("goes by id")
