"""The manual's examples, run as written."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import cli_reference
import pytest
from runs import made_up, qrels_lines, run_lines
from samples import SOURCE, TARGET, made_up_words, modernised, pronounced
from systems import PhraseSystem, sentences

import hopefear
from hopefear.learners.methods import METHODS
from hopefear.metrics.metric import METRICS

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
    )


def run_commands(page):
    path = os.pathsep.join([str(Path(sys.executable).parent), ".", os.environ["PATH"]])
    # api/test_pretrained.py runs those that need PyTorch.
    command = ["bash", "-euc", "".join(x for x in blocks(page, "sh") if "=hf:" not in x)]
    environment = os.environ | {"PATH": path}
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout


@pytest.mark.usefixtures("write")
@pytest.mark.filterwarnings("ignore:.*discounts")
def test_python_examples():
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["winners"] == names["references"]


def test_json_layouts_are_the_same_list(write):
    for line in blocks("formats.md", "json")[0].splitlines():
        winners = hopefear.rerank(write("list", line), {"lm": 1})
        assert (winners.ids, winners, winners.records[0]["lm"]) == (["u1"], ["red door"], -9.5)


@pytest.mark.usefixtures("write")
def test_best_of_n():
    shutil.copytree(ROOT / "examples", "examples")
    printed = run_commands("best-of-n.md")
    assert printed.count("Tuning helps") == 2
    assert float(printed.splitlines()[-1].split()[1]) > 75
    assert Path("chosen.jsonl").read_text().count('"correct": true') > 0.7 * 500


def test_speech_commands_with_a_stand_in_for_the_model(write):
    """benchmarks/speech.py runs them with the real model."""
    write("examples/lm_scores.py", "import sys", "for line in sys.stdin: print(-line.count('X'))")
    write("domain.txt", "A B C", "B C A")
    keys = [f"{speaker}-0" for speaker in range(20)]
    for name in ("dev", "test"):
        write(f"{name}.ref", *(f"{key} A B C" for key in keys))
        for rank, text in enumerate(["A X C", "A B C", "A"], 1):
            write(f"{name}/{rank}best_recog/text", *(f"{key} {text}" for key in keys))
            write(f"{name}/{rank}best_recog/score", *(f"{key} tensor(-{rank}.)" for key in keys))
    printed = run_commands("speech.md")
    assert printed.count("\nWER 0.00") == 2
    assert "20 groups by id prefix" in printed


def test_hybrid_search(write):
    (dev, qrels), (test, judged) = made_up(0), made_up(1, 80)
    test = {
        name: {x: found for x, found in run.items() if x not in qrels} for name, run in test.items()
    }
    write("qrels", *qrels_lines(judged | qrels))
    for name in dev:
        write(f"dev.{name}.run", *run_lines(dev[name]))
        write(f"test.{name}.run", *run_lines(test[name]))
    assert run_commands("hybrid-search.md").count("Tuning helps") == 2
    assert sum(hopefear.read_weights("engine.json").values()) == pytest.approx(1)
    names = {}
    exec(blocks("hybrid-search.md", "python")[0], names)
    assert names["best"][0] == "doc8"
    weights = hopefear.read_weights("weights.txt")
    hits = [(name, *hit) for name, run in test.items() for hit in run["80"].items()]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE hits (retriever, doc_id, score)")
        columns = "retriever, score_weight, rank_weight, square_weight"
        database.execute(f"CREATE TABLE weights ({columns})")
        database.executemany("INSERT INTO hits VALUES (?, ?, ?)", hits)
        rows = [(name, *(weights[name + x] for x in ("", ".rrf", ".squared"))) for name in test]
        database.executemany("INSERT INTO weights VALUES (?, ?, ?, ?)", rows)
        documents, totals = zip(*database.execute(blocks("hybrid-search.md", "sql")[0]))
    written = [x.split() for x in Path("tuned.run").read_text().splitlines() if x[:3] == "80 "][:10]
    assert [x[2] for x in written] == list(documents)
    assert [float(x[4]) for x in written] == pytest.approx(totals)


def test_systems(write):
    lines = sentences(0, 60, 12)
    write("test.docs", *(f"document {at // 3}" for at in range(60)))
    for part in ("dev", "test"):
        write(f"{part}.ref", *lines)
        for at, name in enumerate("ABC"):
            write(f"{part}.{name}.txt", *(x if n % 3 != at else name for n, x in enumerate(lines)))
    assert "20 groups by test.docs" in run_commands("systems.md")
    assert (
        Path("chosen.out").read_text()
        == Path("mbr.out").read_text()
        == Path("test.ref").read_text()
    )


@pytest.mark.usefixtures("write")
def test_tutorial():
    printed = run_commands("tutorial.md")
    assert "Tuning helps" in printed
    start, tuned = (
        hopefear.score(f"verses/{name}.out", "verses/test.new").score for name in ("start", "tuned")
    )
    assert tuned > start


def test_spelling(write):
    old = ["vnto", "the", "kynge", *made_up_words(150)]
    new = ["unto", "the", "king", *map(modernised, old[3:])]
    write("pairs.csv", "Original;Modern", *map(";".join, zip(old[:-20], new[:-20])))
    write("checked.csv", "Original;Modern", *map(";".join, zip(old[-20:], new[-20:])))
    write("modern.txt", " ".join(new))
    before, after = blocks("spelling.md", "text")[-1].splitlines()
    write("letters.txt", before)
    assert re.search(r"unseen +20 +0.00", run_commands("spelling.md"))
    assert Path("letters.modern.txt").read_text() == f"{after}\n"


def test_pronunciation(write):
    rows = [f"{word}\t{pronounced(word)}" for word in made_up_words(200)]
    write("lexicon.txt", *(x.replace("\t", "  ") for x in rows[20:]), "lit l i", "lit(2) l i t")
    write("dev.tsv", *rows[:10]), write("test.tsv", *rows[10:20])
    write("new.txt", "balot"), write("transcripts.txt", "lit balot")
    printed = run_commands("pronunciation.md")
    assert re.search(r"unseen +10 +0.00", printed)
    assert printed.endswith("\nb a l o\n")
    lines = Path("lexiconp.txt").read_text("utf-8").splitlines()
    assert {*lines[:2]} == {"lit\t1.000000\tl i", "lit\t1.000000\tl i t"}
    assert lines[2] == "balot\t1.000000\tb a l o"
    names = {}
    exec(blocks("pronunciation.md", "python")[0], names)
    assert names["phones"] == ["t͡ʃ", "a", "l", "e"]


def test_translation_memories(write):
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="fr"><seg>{}</seg></tuv></tu>'
    write("memory.tmx", "<tmx><body>", *map(unit.format, SOURCE, TARGET), "</body></tmx>")
    write("terms.csv", "en,fr", "zog,oil")
    write("new.txt", "Der zog sieht den hund.")
    write("new.pot", 'msgid "Der Chicago sieht den hund."', 'msgstr ""')
    segment = "<segment><source>Der hund sieht den baum.</source></segment>"
    write("new.xlf", f'<xliff srcLang="en"><file><unit>{segment}</unit></file></xliff>')
    run_commands("memories.md")
    assert Path("new.fr.txt").read_text() == "The oil sees a dog.\n"
    assert re.search('trgLang="fr".*<target>The dog sees a tree.<', Path("new.fr.xlf").read_text())
    written = Path("new.fr.po").read_text()
    assert "copied: Chicago\n#, fuzzy\n" in written
    assert written.endswith('msgstr "The Chicago sees a dog."\n')
    Path("new.fr.po").unlink()
    exec(blocks("memories.md", "python")[0], {})
    assert Path("new.fr.po").read_text() == written


def test_moses_commands_with_our_decoder_in_its_place(write, small_model):
    """benchmarks/phrase_based.py runs the first with the real Moses2."""
    PhraseSystem(0).write(".")
    weights = PhraseSystem(0).weights | {"WordPenalty0": -2.5, "TM[0]": 2.0}
    lines = sentences(0, 40, 8)
    write("dev.de", *lines)
    write("dev.en", *(x.text for x in hopefear.load(small_model, weights=weights).translate(lines)))
    write(
        "moses2", "#!/bin/sh", f'hopefear translate {small_model} --weights "$2" --nbest $7 > "$6"'
    )
    Path("moses2").chmod(0o755)
    run_commands("moses.md")
    start = hopefear.read_weights("moses.ini")
    assert hopefear.read_weights("tuned.ini") != start != hopefear.read_weights("fast.ini")
    assert all("path=phrases" in Path(name).read_text() for name in ("tuned.ini", "fast.ini"))


def test_the_page_of_commands_is_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == cli_reference.page()


def test_links_lead_somewhere():
    def anchors(path):
        titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles)}

    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / (name or page.name)
            assert target.exists(), (page.name, name)
            assert not anchor or anchor in anchors(target), (page.name, name, anchor)


@pytest.mark.filterwarnings("ignore::hopefear.InputWarning")
def test_a_metric_and_a_learner_are_added_as_the_manual_says():
    with patch.dict(METRICS), patch.dict(METHODS):
        exec(blocks("architecture.md", "python")[0], {"__name__": __name__})
        lists = [["a b c", "a b", "a"]], ["a"]
        options = {"features": {"f": [[1, 0, 0]], "g": [[0, -1, -2]]}, "metric": "surplus"}
        one_sign = hopefear.tune(*lists, method="alone", init={"f": 1, "g": 0}, **options)
        both = hopefear.tune(*lists, method="alone", negated=True, **options)
        with pytest.warns(hopefear.InputWarning, match="`?negated`? has no effect .* for alone"):
            hopefear.tune(*lists, method="pro", negated=True, **options)
    assert (one_sign.score, both.score, dict(both.weights)) == (200, 0, {"f": 0, "g": -1})
