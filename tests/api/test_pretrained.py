"""`--feature NAME=hf:MODEL` in the verbs."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tiny_networks as tiny
from test_docs import blocks
from tiny_networks import ids, transformers

import hopefear
from hopefear.models.pretrained import cache
from hopefear.models.pretrained.scorer import PretrainedScorer

LISTS = [["a b c", "a b d", "e"], ["f g", "a b c", "f h i j"], ["j j", "i", "h g f"]]
SOURCES = ["c", "d e", "f a"]
REAL = "distilbert/distilgpt2"


@pytest.fixture(autouse=True)
def own_scores(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")


@pytest.fixture
def lm(write):
    """A model in `m`, and lists whose references are the candidates that it prefers."""
    model = tiny.build("m", n_positions=8)

    def score(text):
        return tiny.log_probability(model, [1], [*ids(text), 2])

    lines = [f"{at} ||| {x} ||| f= 1 ||| 0" for at, each in enumerate(LISTS) for x in each]
    write("list", *lines), write("ref", *(max(each, key=score) for each in LISTS))
    return score


def column(outcome, name="x"):
    assert outcome.status == 0, outcome.err
    return [json.loads(line)[name] for line in outcome.out.splitlines()]


def test_the_weights_bring_their_model(cli, lm, write):
    assert cli("tune list --ref ref --metric wer --feature x=hf:m -o w --json").json["score"] == 0
    assert f"hf:{Path('m').resolve()}@" in Path("w").read_text()
    best = Path("ref").read_text()
    assert cli("rerank list --weights w").out == best
    assert cli("rerank list --weights w --feature x=hf:m")[1:] == (best, "")
    exported = cli("export list --weights w")
    assert column(exported) == pytest.approx([lm(x) for each in LISTS for x in each], abs=1e-4)
    # Scores that are at hand take its place.
    shutil.rmtree("m")
    write("scores", *column(exported))
    assert cli("rerank list --weights w --feature x=scores").out == best
    cli("rerank list --weights w").fails_naming("no folder", "--feature")


@pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")
def test_in_a_models_second_pass(cli, write):
    model = tiny.build("m", n_positions=8)
    sources = ["x y", "y x", "x x y", "y y x", "x", "y y"]
    hopefear.train(["x", "x", "y", "y"], ["a", "b", "c", "d"], output="model", tokenize="none")

    def score(text):
        return tiny.log_probability(model, [1], [*ids(text), 2])

    lists = hopefear.load("model", exact_matches=False).nbest(sources, 30)
    write("in", *sources), write("ref", *(max((x.text for x in each), key=score) for each in lists))
    tuning = cli(
        "tune --model model --source in --ref ref --metric wer --feature x=hf:m --json"
    ).json
    assert tuning["score"] < tuning["start"]
    assert f"hf:{Path('m').resolve()}@" in Path("model/weights.txt").read_text()
    translator = hopefear.load("model", exact_matches=False)
    for each in translator.nbest("x y x", 5):
        assert each.features["x"] == pytest.approx(score(each.text), abs=1e-4)
    with pytest.warns(hopefear.InputWarning, match="a translation of 'x x.*takes 8"):
        assert translator.translate("x " * 9).features["x"] == 0


def test_a_model_that_has_changed_is_noticed(cli, lm):
    cli("tune list --ref ref --metric wer --feature x=hf:m,case=lower -o w")
    before = column(cli("export list --weights w"))
    shutil.copytree("m", "copy")
    assert cli("rerank list --weights w --feature x=hf:copy,case=lower").err == ""
    assert "was tuned with" in cli("rerank list --weights w --feature x=hf:m,case=keep").err
    tiny.build("m", n_positions=9)
    after = cli("export list --weights w")
    assert "was tuned with" in after.err
    assert column(after) != before


def test_scores_are_cached_without_their_texts(cli, lm, write, monkeypatch):
    first = cli("export list --feature x=hf:m")
    assert not any(b"a b c" in path.read_bytes() for path in Path("cache").rglob("*.sqlite"))
    write("new", "0 ||| a b c ||| f= 1 ||| 0", "0 ||| J I ||| f= 1 ||| 0")
    cli("export new --feature x=hf:m")
    lowered = column(cli("export new --feature x=hf:m,case=lower"))
    assert lowered == pytest.approx([lm("a b c"), lm("j i")], abs=1e-4)
    monkeypatch.delattr(PretrainedScorer, "load")
    assert cli("export list --feature x=hf:m").out == first.out


def test_a_text_that_is_too_long(cli, lm, write):
    write("long", "7 ||| a ||| f= 1 ||| 0", "7 ||| a b c d e f g h ||| f= 9 ||| 0")
    write("w", "f 1", "x 0.001")
    command = "rerank long --weights w --feature x=hf:m"
    cli(command).fails_naming("candidate 2 of id 7", "9 tokens", "takes 8", "--missing worst")
    lenient = cli(f"{command} --missing worst")
    assert lenient.out.split()[-1] == "a"
    assert "9 tokens" in lenient.err


def test_subword_pieces_are_joined_and_capitals_draw_a_warning(cli, lm, write):
    write("pieces", "0 ||| ▁a ▁b ||| f= 1 ||| 0")
    assert column(cli("export pieces --feature x=hf:m")) == pytest.approx([lm("a b")], abs=1e-4)
    write("loud", *(f"{at} ||| A B ||| f= 1 ||| 0" for at in range(100)))
    assert "case=" in cli("export loud --feature x=hf:m").err
    assert cli("export loud --feature x=hf:m,case=lower").err == ""


def test_every_way_to_give_sources(cli, write):
    model = tiny.build("m", "t5", "Seq2SeqLM")
    rows = [(at, text) for at in (2, 0, 1) for text in LISTS[at]]

    def expected(opening=""):
        pairs = ((ids(f"{opening} {SOURCES[at]} </s>"), ids(f"{text} </s>")) for at, text in rows)
        return pytest.approx([tiny.log_probability_given(model, *x) for x in pairs], abs=1e-4)

    write("list", *(f"{at} ||| {text} ||| f= 1 ||| 0" for at, text in rows))
    write("src", *SOURCES), write("short", *SOURCES[:2]), write("ref", "e", "f g", "i")
    for name in ("question", "German"):
        write(
            name + ".jsonl",
            *(json.dumps({"id": at, "text": x, name: SOURCES[at]}) for at, x in rows),
        )
    for arguments in ("list --source src", "question.jsonl", "German.jsonl --source German"):
        assert column(cli(f"export {arguments} --feature x=hf:m")) == expected()
    assert column(cli("export German.jsonl --feature", "x=hf:m,prompt=j {German}")) == expected("j")
    cli("export list --feature x=hf:m").fails_naming("feature x", "--source")
    cli("export list --feature x=hf:m --source short").fails_naming(
        "short", "2 lines", "3 sentences"
    )
    write("gap", *(x for x in Path("list").read_text().splitlines() if x[0] != "1"))
    whole = column(cli("export list --feature x=hf:m --source src"))
    assert column(cli("export gap --feature x=hf:m --source src --missing worst")) == whole[:6]
    cli("export list --feature x=hf:m,label=a").fails_naming("label=", "sequence-to-sequence")

    assert cli("tune list --ref ref --metric wer --source src --feature x=hf:m -o w").status == 0
    chosen = cli("rerank list --weights w --source src").out.splitlines()
    reranker = hopefear.Reranker("w")
    assert reranker.rerank("list", source=SOURCES) == chosen
    ranked = (reranker.rank(x, features={"f": [1] * 3}, source=y) for x, y in zip(LISTS, SOURCES))
    assert [each[0] for each in ranked] == chosen


def test_threads_share_a_reranker_that_keeps_nothing(lm):
    reranker = hopefear.Reranker({"x": 1}, features={"x": "hf:m"})
    shutil.rmtree("m")
    with ThreadPoolExecutor(3) as threads:
        for texts, ranked in zip(LISTS, threads.map(reranker.rank, LISTS)):
            assert ranked.totals == pytest.approx(sorted(map(lm, texts), reverse=True), abs=1e-4)
    assert [path.name for path in Path("cache").rglob("*.sqlite")] == ["files.sqlite"]


def run_example(cli, page):
    (example,) = (block for block in blocks(page, "sh") if "=hf:" in block)
    for line in example.splitlines():
        command, _, target = line.removeprefix("hopefear ").partition(" > ")
        outcome = cli(command)
        assert outcome.status == 0, outcome.err
        Path(target or "printed").write_text(outcome.out)


def test_the_speech_how_to(cli, lm, write):
    shutil.copytree("m", REAL)
    keys, best = ["u-1", "u-2", "u-3"], Path("ref").read_text().upper().splitlines()
    for name in ("dev", "test"):
        write(f"{name}.ref", *map(" ".join, zip(keys, best)))
        for rank, texts in enumerate(zip(*LISTS), 1):
            write(f"{name}/{rank}best_recog/text", *map(" ".join, zip(keys, map(str.upper, texts))))
            write(f"{name}/{rank}best_recog/score", *(f"{key} -1" for key in keys))
    run_example(cli, "speech.md")
    assert Path("printed").read_text().startswith("WER 0.00")


def test_the_best_of_n_how_to(cli, write):
    model = tiny.build("reward-model", "llama", "SequenceClassification", tiny.CHAT, num_labels=1)
    records = []
    for at, (question, texts) in enumerate(zip(SOURCES, LISTS)):
        chats = {x: ids(f"user {question} </s> assistant {x} </s>") for x in texts}
        best = max(texts, key=lambda x: tiny.outputs(model, chats[x]).item())
        records += [
            {"id": at, "question": question, "text": x, "correct": x == best} for x in texts
        ]
    write("answers.jsonl", *map(json.dumps, records))
    run_example(cli, "best-of-n.md")
    assert Path("judged.jsonl").read_text().count('"correct": true') == 3


def test_a_pretrained_model_by_name_then_offline(cli, write, monkeypatch):
    """This downloads 350 MB once."""
    texts = ["It rains today.", "It reins today.", "", "Olé, 世界!"]
    write("list", *(f"0 ||| {text} ||| f= 1 ||| 0" for text in texts)), write("ref", texts[0])
    scores = column(cli(f"export list --feature x=hf:{REAL}"))
    model = transformers.AutoModelForCausalLM.from_pretrained(REAL, local_files_only=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(REAL, local_files_only=True)
    end = [tokenizer.eos_token_id]
    plain = [tiny.log_probability(model, end, tokenizer.encode(x) + end) for x in texts]
    assert scores == pytest.approx(plain, abs=1e-3)
    assert scores[0] > scores[1]
    cli(f"tune list --ref ref --metric wer --feature x=hf:{REAL} -o w")
    pinned = hopefear.read_weights("w").settings["pretrained"]["x"]
    assert len(pinned.removeprefix(f"hf:{REAL}@")) == 40

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    write("new", "0 ||| The cat sat. ||| f= 1 ||| 0")
    offline = cli("export new --weights w")
    assert (len(column(offline)), offline.err) == (1, "")
    cli(f"export new --feature x=hf:{REAL}@absent").fails_naming(REAL, "cannot be downloaded")

    script = (
        "import sys, pathlib, hopefear, hopefear.models.pretrained.cache as cache;"
        "cache.cache_folder = lambda: pathlib.Path('cache');"
        "hopefear.rerank('list', 'w'); sys.exit('torch' in sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=True
    )
