"""Feed damaged files to every parser, with bounds checks on. Only a user's error may come of it.

`python tests/fuzz.py SECONDS [TARGET...]` runs each target for so long, and keeps failing inputs in
the current folder. A crash or a hang leaves its input in the folder that the run names.
"""

import faulthandler
import os
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import chdir, suppress
from pathlib import Path

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

from samples import PO, TMX, XLIFF_1, XLIFF_2
from systems import HieroSystem, PhraseSystem

import hopefear
from hopefear.files.documents.drafts import Draft
from hopefear.files.documents.po_filling import fill_po
from hopefear.files.documents.xliff_filling import fill_xliff
from hopefear.files.parallel_corpus import read_parallel
from hopefear.files.term_files import read_terms
from hopefear.models.alignment.links import read_pharaoh

PIECES = [
    *b'||| | = : , ; - . e [ ] { } " \\ < > # _ 0 1 -1 99999999999999999999 1e999 1e-999'.split(),
    *b"nan inf null true [] {} [X] [X,1] [2] [X,3] <s> </s> <unk> 0-0 7-300 \\end\\ \xff".split(),
    *map(str.encode, " \t\n\r\0é\u2028\xa0\ufeff²٣😀"),
]
MOSES = "0 ||| a b ||| lm= -2.5 tm= 1 3e-2 w_a=1 ||| -4\n0 ||| c ||| lm= -1 tm= 2 0 ||| -5\n"
RECORD = '{"id": "u1", "text": "a b", "lm": -9.5, "scores": {"am": 1}}\n'
WEIGHTS = '# hopefear settings: {"version": 1, "add": ["words"]}\nlm 1\ntm= 1 2\nwords 1\n'
BATCH = (
    '{"custom_id": "q1", "response": {"status_code": 200, "body": {"choices": [{"message": '
    '{"content": "a"}, "logprobs": {"content": [{"logprob": -1}]}}]}}, "error": null}\n'
    '{"custom_id": "q2", "response": null, "error": {"message": "late"}}\n'
)
STEPS = '{"sequences": ["a", "b"], "scores": [[0.6, 0.1], [0.8, 0.1, 0.6]]}\n'
RUN = "1 Q0 a 1 2.5 x\n1 Q0 b 2 -1e-2 x\n2 Q0 a 1 7 x\n"
GLUE = [
    "<s> ||| <s> ||| 0",
    "[G,1] [X,2] ||| [G,1] [X,2] ||| -1",
    "[G,1] </s> ||| [G,1] </s> ||| 0",
]
JOSHUA = """tm = thrax -owner pt -maxspan 12 -path cdec/grammar
tm = thrax glue -1 glue
lm = kenlm 3 false false 100 moses/lm0
lm_0 1
"""


def mutated(data, dice):
    for _ in range(dice.choice([1, 1, 2, 5])):
        at, other = dice.randrange(len(data) + 1), dice.randrange(len(data) + 1)
        word_end = at + len(data[at:].split(b" ")[0].split(b"\n")[0])
        lines = data.splitlines(keepends=True) or [b""]
        inserted, end = dice.choice(
            [
                (dice.choice(PIECES), at),
                (dice.choice(PIECES), word_end),
                (b" " + dice.choice(PIECES) + b" ", at),
                ((dice.choice(PIECES) + b" " * dice.randrange(2)) * dice.choice([3, 300]), at),
                (data[other : other + dice.randrange(40)], at),
                (dice.choice(lines), at),
                (b"", at + dice.choice([1, 2, 10, 100, len(data)])),
            ]
        )
        data = data[:at] + inserted + data[end:]
    return data


def ranked(path="file", **options):
    hopefear.tune(path, gain=lambda row: len(row["text"]), method="mert", restarts=0, **options)


def translated(config):
    hopefear.import_system(config, "model", threads=1)
    hopefear.load("model").nbest("a b c d zog", 3)


def copies(texts):
    return {text: Draft(text, [text]) for text in texts}


def targets():
    """By name: the file to damage, what it may start as, and what reads it."""
    moses, cdec = PhraseSystem(0).write("moses"), HieroSystem(0).write("cdec")
    Path("lists").write_text(MOSES)
    for folder, names in [("espnet/1best_recog", "text score"), ("kaldi", "words_text lm_cost")]:
        Path(folder).mkdir(parents=True)
        for name, value in zip(names.split(), ["a b", "-1.5"]):
            Path(folder, name).write_text(f"u-1 {value}\nv-1 {value}\n")
    Path("glue").write_text("".join(f"[G] ||| {rule}\n" for rule in GLUE))
    Path("joshua").write_text(JOSHUA)
    stored = {
        "joshua": ("joshua", lambda: translated("joshua")),
        "scorer": ("moses/lm0", lambda: ranked("lists", features={"x": "moses/lm0"})),
        "arpa": ("moses/lm0", lambda: translated(moses)),
        "phrases": ("moses/phrases", lambda: translated(moses)),
        "reordering": ("moses/reordering", lambda: translated(moses)),
        "moses.ini": (moses, lambda: translated(moses)),
        "grammar": ("cdec/grammar", lambda: translated(cdec)),
        "cdec.ini": (cdec, lambda: translated(cdec)),
        "espnet": ("espnet/1best_recog/score", lambda: ranked("espnet")),
        "kaldi": ("kaldi/words_text", lambda: ranked("kaldi")),
    }
    nested = '{"u1": {"hyps": ["a", "b"], "lm": [1, 2]}, "u2": [{"text": "c", "lm": 3}]}'
    written = {
        "lists": ([MOSES, "0 ||| a ||| 1 2 ||| 3\n1 ||| b ||| 2 .5 ||| 1 ||| 0-0\n"], ranked),
        "json": ([RECORD * 2, nested], ranked),
        "answers": ([BATCH, STEPS], lambda: ranked(missing="worst")),
        "gaps": ([MOSES, RECORD * 2], lambda: ranked(missing="worst")),
        "lines": (["-1.5 ||| a\n-2 ||| b\n", "a\t-1.5\nb\t-2\n"], lambda: ranked(per_sentence=2)),
        "table": (["id\ttext\tlm\n0\ta\t1\n0\tb\t2\n", 'Id;Text;lm\n0;"a;";1,5\n0;b;2\n'], ranked),
        "fairseq": (["S-0\tx\nH-0\t-1.5\ta b\nD-0\t-1.5\ta b\nP-0\t-1 -2 -1.5\n" * 2], ranked),
        "scores": (
            [
                "1\n2\n",
                "Id;Rank;x\n0;1;1,5\n0;2;2\n",
                "0-1,1\n0-2,2\n",
                "[1, 2]",
                "0 1 1.5\n0 2 -1\n",
                '{"id": 0, "rank": 1, "score": 1}\n' * 2,
            ],
            lambda: ranked("lists", features={"x": "file"}),
        ),
        "weights": (
            [
                WEIGHTS,
                '{"lm": 1, "tm": [1, 2]}',
                "name;value\nlm;1,5\n",
                "[weight]\nlm= 1\ntm= 1 2\n",
            ],
            lambda: hopefear.rerank("lists", "file"),
        ),
        "references": (
            [
                "a b .\nc, d\n",
                "u1 a\nu2 b\n",
                "a (u1)\nb (u2)\n",
                'id,text\nu1,"a, b"\n',
                "u1;a\nu2;b\n",
                RECORD,
            ],
            lambda: [hopefear.score("file", "file", metric=x) for x in ("bleu", "ter", "wer")],
        ),
        "runs": (
            [
                RUN,
                "1\ta\t1\n1\tb\t2\n",
                "1 qid:1 1:2 3:-1 # docid = a\n0 qid:1 2:.5 # b\n",
                "qid,doc_id,x,y,label\n1,a,1.5,,1\n1,b,2,3,0\n",
                '{"1": {"a": 1.5, "b": 2}}',
                '{"qid": 1, "hits": [{"id": "a", "x": 1}, {"id": "b", "x": null, "y": 2}]}\n',
            ],
            lambda: [
                hopefear.rerank("file", output="trec").formatted(),
                hopefear.tune("file", {"1": {"a": 1}}, metric="map", method="mert", restarts=0),
            ],
        ),
        "qrels": (
            ["1 0 a 2\n1 0 b 0\n", "query-id\tcorpus-id\tscore\n1\ta\t1\n", '{"1": {"a": 1}}'],
            lambda: hopefear.score({"1": {"a": 1.0, "b": 2.0}}, "file", metric="ndcg"),
        ),
        "links": (["0-0 1-2\n\n3-1\n"], lambda: read_pharaoh("file")),
        "corpus": (
            ["a ||| x\nb ||| y\n", 'de,en\na,"x, y"\nb,z\n', "a\tx\nb\ty\n", RECORD * 2],
            lambda: read_parallel("file"),
        ),
        "memory": ([TMX.format("utf-8"), XLIFF_1, XLIFF_2, PO], lambda: read_parallel("file")),
        "catalogue": ([PO], lambda: fill_po("file", Path("file").read_bytes(), copies, None)),
        "xliff": (
            [re.sub("(?s)<target>.*?</target>", "", x) for x in (XLIFF_1, XLIFF_2)] + [XLIFF_1],
            lambda: fill_xliff("file", Path("file").read_bytes(), copies, None),
        ),
        "terms": (
            ["a\tx\tnote\nb\ty\n", "de;en\na;x\n", "id,de,en,fr\n1,a,x,\n"],
            lambda: read_terms("file", "", None, ["de", "en"]),
        ),
    }
    found = {x: (Path(path), [Path(path).read_bytes()], read) for x, (path, read) in stored.items()}
    for name, (texts, read) in written.items():
        found[name] = Path("file"), [text.encode() for text in texts], read
    return found


def attempt(target, seed):
    path, samples, read = target
    dice = random.Random(seed)
    path.write_bytes(mutated(dice.choice(samples), dice))
    with warnings.catch_warnings(), suppress(hopefear.InputError):
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", hopefear.InputWarning)
        read()


def main(seconds, *names):
    home, failures = Path.cwd(), set()
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print("working in", folder)
        known = targets()
        for name in names or known:
            path, samples, _ = known[name]
            end, seed = time.monotonic() + float(seconds), 0
            while time.monotonic() < end:
                faulthandler.dump_traceback_later(120, exit=True)
                try:
                    attempt(known[name], seed := seed + 1)
                except Exception as error:
                    place = traceback.extract_tb(error.__traceback__)[-1]
                    if (kind := (type(error), place.filename, place.lineno)) not in failures:
                        failures.add(kind)
                        (home / f"fuzz.{name}.{seed}").write_bytes(path.read_bytes())
                        print(name, seed, repr(error)[:200], place, flush=True)
            path.write_bytes(samples[0])
            print(f"{name}: {seed:,} inputs", flush=True)
    faulthandler.cancel_dump_traceback_later()
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
