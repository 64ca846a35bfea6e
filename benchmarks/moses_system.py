"""Command lines that train, binarise, tune and run a Moses system, given its `bin` folder."""

import shlex

from harness import SCRATCH, shell

# The two tables list the same pairs in the same order, and Moses2 wants them as one.
_MERGE = """gzip -dc {reordering} | awk -F ' [|][|][|] ' '{{ print "{{{{LexRO " $3 "}}}}" }}' > ro
gzip -dc {phrases} | paste -d ' ' - ro > {merged}"""
_CONFIGURATION = """[input-factors]
0
[mapping]
0 T 0
[distortion-limit]
6
[search-algorithm]
1
[cube-pruning-pop-limit]
400
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
ProbingPT name=TranslationModel0 num-features=4 path={folder}/pt input-factor=0 output-factor=0
LexicalReordering name=LexicalReordering0 num-features=6 {reordering}
Distortion
KENLM name=LM0 factor=0 path={folder}/lm.bin order=5
[weight]
UnknownWordPenalty0= 1
WordPenalty0= -1
PhrasePenalty0= 0.2
TranslationModel0= 0.2 0.2 0.2 0.2
LexicalReordering0= 0.3 0.3 0.3 0.3 0.3 0.3
Distortion0= 0.3
LM0= 0.5
"""
_REORDERING = "type=wbe-msd-bidirectional-fe-allff input-factor=0 output-factor=0 property-index=0"


def binarising(moses, phrases, reordering, lm, name):
    """Return the commands, and the moses.ini that they make usable."""
    folder = SCRATCH / name
    folder.mkdir(exist_ok=True)
    (folder / "moses.ini").write_text(_CONFIGURATION.format(folder=folder, reordering=_REORDERING))
    paths = {"phrases": phrases, "reordering": reordering, "merged": folder / "table"}
    scores = ["--num-scores", 4, "--num-lex-scores", 6, "--log-prob"]
    return [
        ["sh", "-c", _MERGE.format(**{x: shlex.quote(str(path)) for x, path in paths.items()})],
        ["rm", "-rf", folder / "pt"],
        [
            moses / "CreateProbingPT",
            *scores,
            "--input-pt",
            folder / "table",
            "--output-dir",
            folder / "pt",
        ],
        [moses / "build_binary", lm, folder / "lm.bin"],
    ], folder / "moses.ini"


def aligning(fast_align, corpus, output):
    sides = (path.read_text().splitlines() for path in corpus.train)
    (SCRATCH / "pairs").write_text("".join(f"{x} ||| {y}\n" for x, y in zip(*sides)))
    train = [fast_align / "fast_align", "-i", "pairs", "-d", "-o", "-v"]
    join = [fast_align / "atools", "-i", "forward", "-j", "reverse", "-c", "grow-diag-final-and"]
    return [
        shell(*train, stdout="forward"),
        shell(*train, "-r", stdout="reverse"),
        shell(*join, stdout=output),
    ]


def estimating(moses, corpus):
    """It leaves `lm.arpa`."""
    return [
        moses / "lmplz",
        "-o",
        5,
        "-S",
        "1G",
        "-T",
        SCRATCH,
        "--text",
        corpus.train[1],
        "--arpa",
        "lm.arpa",
    ]


def training(moses, fast_align, corpus):
    for path, suffix in zip(corpus.train, "fe"):
        (SCRATCH / f"corpus.{suffix}").write_bytes(path.read_bytes())
    model = SCRATCH / "model"
    script = [moses.parent / "scripts/training/train-model.perl", "--root-dir", SCRATCH]
    script += [
        "--corpus",
        SCRATCH / "corpus",
        "--f",
        "f",
        "--e",
        "e",
        "--first-step",
        4,
        "--cores",
        2,
    ]
    script += ["--alignment", "grow-diag-final-and", "--reordering", "msd-bidirectional-fe"]
    script += ["--score-options", "--KneserNey", "--lm", f"0:5:{SCRATCH}/lm.arpa:8"]
    tables = model / "phrase-table.gz", model / "reordering-table.wbe-msd-bidirectional-fe.gz"
    return [
        ["rm", "-rf", model],
        ["mkdir", model],
        *aligning(fast_align, corpus, model / "aligned.grow-diag-final-and"),
        estimating(moses, corpus),
        script,
        *binarising(moses, *tables, "lm.arpa", "trained")[0],
    ]


def tuning(moses, ini, corpus, name, *options):
    """It leaves `moses.ini` in the folder `name`."""
    script = [moses.parent / "scripts/training/mert-moses.pl", *corpus.dev, moses / "moses2", ini]
    settings = ["--mertdir", moses, "--working-dir", SCRATCH / name, "--no-filter-phrase-table"]
    return [*script, *settings, "--decoder-flags", "-threads 2", *options]


def decoding(moses, ini, source, *options):
    return shell(moses / "moses2", "-f", ini, "-threads", 1, *options, stdin=source)
