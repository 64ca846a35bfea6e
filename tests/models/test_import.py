import gzip
import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from samples import edit
from systems import PhraseSystem, sentences

import hopefear
from hopefear.files.output import claimed
from hopefear.models import checksums

LINES = sentences(0, 10)


@pytest.fixture
def system(write):
    return PhraseSystem(0).write("my system")


def test_paths_start_at_the_ini_and_files_may_be_as_people_save_them(system, cli, small_model):
    for path in system.parent.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n\r\n").rstrip())
    table = system.parent / "phrases"
    table.with_name("phrase table.gz").write_bytes(gzip.compress(table.read_bytes()))
    edit(system, "path=phrases", "path=phrase table")
    assert cli("import -o new/model", system).status == 0
    assert hopefear.load("new/model").translate(LINES) == hopefear.load(small_model).translate(
        LINES
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Distortion\n", "OpSequenceModel name=OSM path=x\n", ["OpSequenceModel", "line 7"]),
        ("PhraseDictionaryMemory", "ProbingPT", ["ProbingPT", "binarised"]),
        ("wbe-msd", "hier-mslr", ["hier-mslr"]),
        ("name=LM0", "name=LM0 factor=1", ["factors"]),
        ("[feature]", "[inputtype]\n2\n[feature]", ["inputtype"]),
        ("path=lm0", "path=binary", ["binarised", "binary", "line 10"]),
        ("path=reordering", "path=compact", ["binarised", "compact", "line 9"]),
    ],
)
def test_what_we_lack_is_refused_by_name(system, cli, old, new, words):
    (system.parent / "binary").write_bytes(b"mmap lm http://kheafield.com/code\0")
    (system.parent / "compact.minlexr").write_bytes(b"\0")
    edit(system, old, new)
    cli("import -o model", system).fails_naming(*words, "tune --decoder")
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("moses.ini", "path=lm0", "path=gone", ["gone", "line 10"]),
        ("moses.ini", "TM= ", "TM= 1 ", ["TM", "2 values", "3 weights"]),
        ("moses.ini", "num-features=2", "num-features=x", ["'x'", "whole number", "line 8"]),
        ("phrases", "a |||", "a", ["phrases, line 1"]),
        ("phrases", "||| 0.", "||| -0.", ["phrases, line 1", "probability"]),
        ("phrases", "||| 0.", "||| x", ["phrases, line 1", "not a number"]),
        ("phrases", "||| 0-", "||| 9-", ["phrases, line 1", "beyond"]),
        ("lm0", "\\end\\", "", ["lm0", "truncated"]),
        ("lm0", "\\data\\", "", ["lm0", "ARPA"]),
        ("lm0", "ngram 1=8", "ngram 1=9", ["lm0", "9", "8"]),
        ("lm0", "\tu", "\tq", ["lm0, line", "'u' is not among"]),
        ("lm0", "\tu", "\tv", ["lm0, line"]),
        ("lm0", "\tu", "\tu u u", ["lm0, line 11"]),
        ("lm0", "ngram 3", "ngram 11", ["limit of 10"]),
    ],
)
def test_bad_files_are_named(system, cli, name, old, new, words):
    edit(system.parent / name, old, new)
    cli("import -o model", system).fails_naming(*words)


def test_a_model_is_replaced_whole_or_not_at_all(system, cli, write, monkeypatch):
    cli("import -o model", system)
    before = hopefear.load("model").translate(LINES)
    write("model/notes", "mine")
    PhraseSystem(1).write(system.parent)
    with monkeypatch.context() as patch:
        patch.setattr(np, "save", lambda *_, **__: Path("/dev/full").write_bytes(b"x"))
        cli("import -o model", system).fails_naming("cannot write model")
    assert hopefear.load("model").translate(LINES) == before
    assert cli("import -o model", system).status == 0
    assert hopefear.load("model").translate(LINES) != before
    assert Path("model/notes").read_text() == "mine\n"
    assert len(list(Path("model").glob("arrays.*"))) == 1


def test_other_folders_and_second_writers_are_refused(system, cli):
    cli("import", system, "-o", system.parent).fails_naming("other files")
    with claimed(Path("model")):
        cli("import -o model", system).fails_naming("another run")


def test_damaged_and_foreign_models_are_refused(small_model, cli, write):
    write("in", "a")
    cli("translate nowhere -i in").fails_naming("nowhere", "does not exist")
    shutil.copytree(small_model, "model")
    array = next(Path("model").glob("*/tables.lms.entries.npy"))
    array.write_bytes(array.read_bytes()[:-20])
    cli("translate model -i in").fails_naming("damaged")
    manifest = json.loads(Path("model/manifest.json").read_text())
    write("model/manifest.json", json.dumps(manifest | {"version": 99}))
    cli("translate model -i in").fails_naming("99", "upgrade")
    write("model/manifest.json", "[]")
    cli("translate model -i in").fails_naming("manifest")


def test_a_changed_byte_in_any_file_is_found(small_model, cli, write, monkeypatch):
    monkeypatch.setattr(checksums, "_WORTH_REMEMBERING", 0)
    monkeypatch.setenv("HOPEFEAR_CACHE", "cache")
    shutil.copytree(small_model, "model")
    for path in Path("model").glob("*/*.npy"):
        hopefear.load("model")
        sound = path.read_bytes()
        time.sleep(0.01)  # a file's times move in ticks
        path.write_bytes(sound[:-1] + bytes([sound[-1] ^ 64]))
        cli("weights model").fails_naming("damaged", path.name)
        path.write_bytes(sound)
    hopefear.load("model")
    monkeypatch.setattr(checksums, "checksum", None)
    hopefear.load("model")
    edit("model/manifest.json", '"place": 1', '"place": 9')
    cli("weights model").fails_naming("damaged", "manifest")


def test_a_configuration_may_come_from_a_pipe(system, cli):
    reader, writer = os.pipe()
    os.write(
        writer, system.read_text().replace("path=", f"path={system.parent.resolve()}/").encode()
    )
    os.close(writer)
    assert cli("import -o model", f"/dev/fd/{reader}").status == 0
    os.close(reader)
    assert hopefear.load("model").model.scoring == {"tokenize": "none"}
    edit(system, "path=lm0", f"path={'x' * 5000}")
    cli("import -o model", system).fails_naming("line 10", "no file")
