"""Word models: pronunciation against Phonetisaurus, and historical spelling."""

import os
import random
import unicodedata
from pathlib import Path
from statistics import mean

from harness import HOPEFEAR, SCRATCH, heading, parser, race, row, run, unpacked

MEDIUM, LOW = ("bul", "dut", "fre", "hun", "kor"), ("gre", "ice", "ita", "khm", "rum")
SPELLINGS = ("ridges", "icelandic", "bohoric")
NEW_WORDS = 50_000

arguments = parser(__doc__)
arguments.add_argument("--phonetisaurus", type=Path, help="the folder of its programs")
arguments.add_argument("--part", default="test", help="the part of g2p to score")
arguments.add_argument("--jobs", nargs="*", default=["pronunciation", "spelling", "speed"])
options = arguments.parse_args()
if options.phonetisaurus:
    os.environ["PATH"] = f"{options.phonetisaurus.resolve()}{os.pathsep}{os.environ['PATH']}"


def pairs_of(path):
    return [line.split("\t") for line in path.read_text("utf-8").split("\n") if "\t" in line]


def written(name, lines):
    (SCRATCH / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return SCRATCH / name


def lexicon(language, part):
    return unpacked(options.data / f"g2p/{language}.{part}.tsv.xz")


def training(corpus, *more):
    return [*HOPEFEAR, "train", corpus, "--tokenize", "char", "-o", "model", "--json", *more]


def peer_training(path):
    return ["phonetisaurus-train", "--lexicon", path, "--seq2_del"]


def peer_converting(path):
    return ["phonetisaurus-g2pfst", "--model=train/model.fst", f"--wordlist={path}"]


def peer_wrong(language):
    """It gets Korean decomposed, as our model reads it."""
    form = "NFD" if language == "kor" else "NFC"
    train, test = (
        [(unicodedata.normalize(form, x), y) for x, y in pairs_of(lexicon(language, part))]
        for part in ("train", options.part)
    )
    files = written("lexicon", map("\t".join, train)), written("words", (x for x, _ in test))
    lines = run(peer_training(files[0]), peer_converting(files[1])).output.splitlines()
    found = {line.split("\t")[0]: line.split("\t")[-1] for line in lines}
    return 100 * mean(found.get(word) != phones for word, phones in test)


def pronunciation():
    heading("Language", "% wrong", "Phone error rate", "Phonetisaurus, % wrong")
    for languages in (MEDIUM, LOW):
        rows = []
        for name in languages:
            sets = "--dev", lexicon(name, "dev"), "--test", lexicon(name, options.part)
            ours = run(training(lexicon(name, "train"), *sets)).json["test"]["words"]["all"]
            theirs = [peer_wrong(name)] if options.phonetisaurus else []
            rows.append([ours["wrong"], ours["symbol_errors"], *theirs])
            row(name, *rows[-1])
        row("mean", *map(mean, zip(*rows)))


def spelling():
    heading("Corpus", "% right", "Of seen words", "Of unseen words")
    rows = []
    for name in SPELLINGS:
        train, test = (
            unpacked(options.data / f"histnorm/{name}.{part}.tsv.xz") for part in ("train", "test")
        )
        results = run(training(train, "--test", test)).json["test"]["words"]
        rows.append([100 - each["wrong"] for each in results.values()])
        row(name, *rows[-1])
    row("mean", *map(mean, zip(*rows)))
    running_text()


def running_text():
    """Raw RIDGES has capitals and punctuation, and a blank line between sentences."""
    train, test = (
        unpacked(options.data / f"histnorm/raw/ridges.{x}.tsv.xz") for x in ("train", "dev")
    )
    run(training(written("raw.tsv", map("\t".join, pairs_of(train)[:10_000]))))
    blocks = test.read_text("utf-8").split("\n\n")
    sentences = [[x.split("\t") for x in block.split("\n") if "\t" in x] for block in blocks]
    sentences = list(filter(None, sentences))
    source, reference = (
        [" ".join(x[side] for x in words) for words in sentences] for side in (0, 1)
    )
    translate = [*HOPEFEAR, "translate", "model", "-i"]
    by_line = run([*translate, written("lines", source)]).output.split("\n")[:-1]
    words = written("words", (word for each in sentences for word, _ in each))
    answers = iter(run([*translate, words]).output.split("\n"))
    by_word = [" ".join(next(answers) for _ in each) for each in sentences]
    heading("Raw RIDGES", "100 - WER")
    for name, lines in (("a sentence to a line", by_line), ("a word to a line", by_word)):
        files = written("output", lines), "--ref", written("reference", reference)
        row(
            name, 100 - run([*HOPEFEAR, "score", *files, "--metric", "wer", "--json"]).json["score"]
        )


def speed():
    """The new words are distinct, and made of the halves of two French ones."""
    train = lexicon("fre", "train")
    known, new, draw = [word for word, _ in pairs_of(train)], {}, random.Random(0)
    while len(new) < NEW_WORDS:
        one, other = draw.sample(known, 2)
        new[one[: len(one) // 2] + other[len(other) // 2 :]] = None
    words = written("new", new)
    jobs = {
        "training": (training(train, "--dev", lexicon("fre", "dev")), peer_training(train)),
        f"{NEW_WORDS:,} words": (
            [*HOPEFEAR, "translate", "model", "-i", words],
            peer_converting(words),
        ),
    }
    heading("French", "Seconds", "Phonetisaurus", "Times as fast")
    for name, (ours, theirs) in jobs.items():
        peers = {"theirs": [theirs]} if options.phonetisaurus else {}
        seconds = [each.seconds for each in race(ours=[ours], **peers).values()]
        row(name, *seconds, *(each / seconds[0] for each in seconds[1:]))


for job in options.jobs:
    {"pronunciation": pronunciation, "spelling": spelling, "speed": speed}[job]()
