"""Categorical fields, and one file per system."""

import json
from pathlib import Path

import numpy as np
import pytest

import hopefear
from hopefear.lists.readers.systems import system_names


def answers(values, field="system", questions=60):
    """The last value's answers are mostly right, and `reward` is noise."""
    random = np.random.default_rng(0)
    return [
        {
            "id": question,
            "text": f"{question} {value}",
            field: value,
            "reward": random.normal(),
            "correct": bool(random.random() < (0.95 if value == values[-1] else 0.1)),
        }
        for question in range(questions)
        for value in random.permutation(np.array(values, object))
    ]


def write_table(write, records):
    write("list", "\t".join(records[0]), *("\t".join(map(str, x.values())) for x in records))


@pytest.mark.parametrize("name", ["w.txt", "w.json", "w.ini"])
@pytest.mark.parametrize("as_table", [False, True])
def test_each_system_gets_a_weight(cli, write, name, as_table):
    records = answers(["a,1", "x=y: z", "é[0]", "the best"])
    if as_table:
        write_table(write, records)
    else:
        write("list", *map(json.dumps, records))
    tuned = cli(f"tune list --gain correct --json -o {name}")
    assert "features reward, system by value" in tuned.err
    weights = hopefear.read_weights(name)
    assert dict(weights) == tuned.json["weights"]
    assert len(weights) == 5
    assert max(weights, key=weights.get) == "system=the best"
    reranked = cli(f"rerank list --weights {name} --output jsonl")
    winners = list(map(json.loads, reranked.out.splitlines()))
    assert "warning" not in reranked.err
    assert set(winners[0]) == {"rank", *records[0]}
    share = np.mean([str(each["correct"]) == "True" for each in winners])
    assert 100 * share == pytest.approx(tuned.json["score"])
    assert share > 0.85


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (["x", "y"], {"fields": "style,reward"}),
        (["x", "y"], {"categorical": "style"}),
        ([1, 3, 2], {"categorical": "style"}),
        (list(range(70)), {"categorical": ["style"], "fields": ["reward"]}),
    ],
)
@pytest.mark.filterwarnings("ignore:the tuned weights do worse")
def test_other_fields_must_be_named(values, options):
    records = answers(values, "style")
    assert not any("=" in name for name in hopefear.tune(records, gain="correct").weights)
    weights = hopefear.tune(records, gain="correct", method="pro", **options).weights
    assert set(weights) == {"reward", *(f"style={value}" for value in values)}
    winners = hopefear.rerank(records, weights).records
    assert np.mean([each["style"] == values[-1] for each in winners]) > 0.9


@pytest.mark.filterwarnings("ignore:the tuned weights do worse")
def test_what_is_not_categorical():
    records = answers(["x", "y"])

    def names(records, **options):
        return set(hopefear.tune(records, gain="correct", method="mira", **options).weights)

    assert names(records, fields="reward") == {"reward"}
    assert names([x | {"system": str(x["id"] % 2)} for x in records]) == {"reward"}
    by_hand = [x | {"system=y": float(x["system"] == "y")} for x in records]
    assert names(by_hand) == {"reward", "system=y"}
    with pytest.raises(hopefear.InputError, match="line 1: system is 'x', which is not a number"):
        names([x | {"system": "2" if x["id"] else "x"} for x in records], fields="system")


def test_a_value_never_seen_weighs_nothing():
    weights = hopefear.tune(answers(["x", "y"]), gain="correct").weights
    weights = weights.updated({"reward": 1, "system=x": -1, "system=y": 1})
    rows = [("x", 0.9), ("new", 0), (None, -0.1)]
    records = [{"id": 0, "text": str(name), "system": name, "reward": x} for name, x in rows]
    with pytest.warns(hopefear.InputWarning, match="system new was never seen"):
        assert hopefear.rerank(records, weights) == ["new"]
    assert hopefear.rerank(records[::2], weights.updated({"system=x": -1.1})) == ["None"]
    with pytest.raises(hopefear.InputError, match="no field system"):
        hopefear.rerank([{"id": 0, "text": "a", "reward": 1}], weights)


def test_weights_by_hand_and_tuning_on_from_them(cli, write):
    write("list", "id,text,system,lm", "0,a,x,1", "0,a,y,1", "0,b,x,2", "1,c,y,0", "1,d,x,3")
    write("weights", "lm 1", "system=x 0", "system=y 2", "system=gone 1")
    assert cli("rerank list --weights weights")[:2] == (0, "a\nd\n")
    init = {"reward": 1, "system=x": 2, "system=gone": 3}
    tuning = hopefear.tune(answers(["x", "y"]), gain="correct", init=init)
    assert tuning.weights["system=y"] > tuning.weights["system=x"]
    assert tuning.weights["system=gone"] == 3


def test_the_same_text_from_two_systems_is_two_candidates():
    records = [x | {"text": "same", "reward": 0} for x in answers(["x", "y"])]
    assert hopefear.tune(records, gain="correct").score > 85


@pytest.mark.parametrize(
    ("paths", "known", "names"),
    [
        ("d/hyp.Online-A.en.xz d/hyp.Online-B.en", "", "Online-A Online-B"),
        ("a.txt a.b.txt", "", "a a.b"),
        ("out/A/dev.txt out/B/dev.txt", "", "A B"),
        ("test_A.txt test_B.txt", "dev_B dev_A", "dev_A dev_B"),
        ("t.m.1.txt t.m.2.txt", "m.1 m.2 other", "m.1 m.2"),
        ("t.m.1.txt t.m.2.txt t.new.txt", "1 2", "1 2 new"),
        ("A.txt A.v2.txt", "A B", "A A.v2"),
        ("C.txt D.txt", "A B", "C D"),
    ],
)
def test_a_system_is_named_by_its_file(paths, known, names):
    assert system_names(paths.split(), known.split()) == names.split()


@pytest.fixture
def systems(write):
    """Each system garbles other sentences, and `poor` garbles them all."""
    random = np.random.default_rng(0)
    for part in ("dev", "test"):
        references = [" ".join(random.choice(list("abcdefgh"), 8)) for _ in range(40)]
        write(f"{part}.ref", *references)
        write(f"{part}.poor.txt", *(f"{line[:8]}w w" for line in references))
        for at, name in enumerate("ABC"):
            lines = (f"{name} {x[6:]}" if n % 3 == at else x for n, x in enumerate(references))
            write(f"{part}.{name}.txt", *lines)
    return lambda part, names: " ".join(f"{part}.{name}.txt" for name in names.split())


def test_choosing_among_systems(cli, systems):
    files = systems("dev", "poor A B C")
    tuned = cli(f"tune {files} --format systems --ref dev.ref --add consensus -o w --json").json
    assert set(tuned["weights"]) == {
        "consensus",
        "log-tokens",
        *(f"system={x}" for x in ("poor", *"ABC")),
    }
    assert (
        f"best fixed place (system {' ABC'[tuned['best_place']['place'] - 1]}," in tuned["verdict"]
    )
    assert '"version": 2' in Path("w").read_text()
    expected = Path("test.ref").read_text()
    assert cli(f"rerank {systems('test', 'C poor B A')} --weights w").out == expected
    exported = cli(f"export {systems('test', 'A B')} --format systems --output jsonl").out
    assert [json.loads(x)["system"] for x in exported.splitlines()[:3]] == list("ABA")
    outputs = {x: Path(f"test.{x}.txt").read_text().splitlines() for x in "ABC"}
    assert hopefear.rerank(outputs, "w") == expected.splitlines()


def test_tuning_corrects_the_length_of_systems():
    """Either system may cut a sentence short, so only the length tells which to take."""
    whole, cut = "今天下雨了吗", "今天下雨"
    outputs = {"A": [whole, cut] * 20, "B": [cut, whole] * 20}
    options = {"references": [whole] * 40, "format": "systems", "method": "mert"}
    tuning = hopefear.tune(outputs, **options)
    assert tuning.score == 100 > hopefear.tune(outputs, fields="system", **options).score
    mixed = hopefear.export({"A": ["extraordinarily 下雨."], "B": [""]}, weights=tuning.weights)
    assert [each["log-tokens"] for each in mixed.records] == pytest.approx(np.log([5, 1]))


def test_systems_that_do_not_line_up(cli, write):
    write("a", "x", "", "z", "", "")
    write("b", b"\xef\xbb\xbfu\r\nv\r\nw")
    write("short", "x", "y")
    write("w", "system=a 1", "system=b 0")
    assert cli("rerank a b --format systems --weights w").out == "x\n\nz\n"
    cli("rerank a short --format systems --weights w").fails_naming("a has 3", "short has 2")
    cli("rerank a ./a --format systems --weights w").fails_naming("twice")
    write("a", "utt1 x", "utt2 y")
    write("b", "utt3 w", "utt2 v", "utt1 u")
    cli("rerank a b --format systems --weights w").fails_naming("a has no", "utt3", "--missing")
    out = cli("rerank a b --format systems --weights w --missing worst").out
    assert out == "utt1 x\nutt2 y\nutt3 w\n"
    cli("rerank a short --format systems --weights w").fails_naming("every file ids")
