"""Alignment error rates beside those of fast_align and eflomal. It needs `pip install eflomal`."""

import re
import sys
from pathlib import Path
from statistics import mean

import moses_system
from harness import HOPEFEAR, SCRATCH, Corpus, corpus_of, heading, parser, row, run

VARIANTS = ["", "--symmetrize posterior", "--stem 0", "--no-agreement"]

arguments = parser(__doc__)
add = arguments.add_argument
add("--fast-align", type=Path, required=True, help="the folder with fast_align and atools")
add("--xl-wa", type=Path, required=True, help="the `data` folder of SapienzaNLP's XL-WA")
add("--awesome-align", type=Path, required=True, help="the `examples` folder of awesome-align")
options = arguments.parse_args()


def lines(path):
    return path.read_text().lower().splitlines()


def of_xl_wa(language):
    """Return pairs, and gold links for the first of them. The training part's are automatic."""
    parts = (lines(options.xl_wa / language / f"{part}.tsv") for part in ("dev", "test", "train"))
    dev, test, train = ([line.split("\t") for line in part] for part in parts)
    return [own[:2] for own in dev + test + train], [own[2] for own in dev + test]


def of_awesome_align(name):
    """Its links count from 1."""
    pairs, gold = (lines(options.awesome_align / f"{name}.{x}") for x in ("src-tgt", "gold"))
    gold = [re.sub(r"\d+", lambda number: str(int(number[0]) - 1), line) for line in gold]
    return [[side.strip() for side in line.split("|||")] for line in pairs], gold


def more(name, direction):
    return list(zip(*map(lines, corpus_of(options.data, name).train[::direction])))[:25_000]


def error_rate(name, gold):
    """Och and Ney's, in percent. `0p0` is a possible link."""
    right = total = 0
    for line, truth in zip(lines(SCRATCH / name), gold):
        found, possible = set(line.split()), set(truth.replace("p", "-").split())
        sure = possible & set(truth.split())
        right += len(found & sure) + len(found & possible)
        total += len(found) + len(sure)
    return 100 * (1 - right / total)


SETS = {
    "Spanish": (*of_xl_wa("es"), more("fisher", -1)),
    "Dutch": (*of_xl_wa("nl"), []),
    "French": (*of_awesome_align("enfr"), []),
    "Chinese": (*of_awesome_align("zhen"), more("tatoeba", 1)),
    "Japanese": (*of_awesome_align("jaen"), []),
}
heading(
    "English and", "Gold pairs", "All pairs", "fast_align", "eflomal", "hopefear", *VARIANTS[1:]
)
table = []
for language, (pairs, gold, extra) in SETS.items():
    corpus = Corpus([SCRATCH / "source", SCRATCH / "target"], [], [])
    for path, side in zip(corpus.train, zip(*pairs, *extra)):
        path.write_text("".join(f"{text}\n" for text in side))
    fast_align = moses_system.aligning(options.fast_align.resolve(), corpus, "links")
    eflomal = [Path(sys.executable).with_name("eflomal-align"), "-i", "pairs", "--overwrite"]
    systems = [fast_align, [[*eflomal, "-f", "forward", "-r", "reverse"], fast_align[-1]]]
    systems += [[[*HOPEFEAR, "align", "pairs", "-o", "links", *x.split()]] for x in VARIANTS]
    table.append([error_rate("links", gold) for _ in (run(*each) for each in systems)])
    row(language, len(gold), f"{len(pairs) + len(extra):,}", *(f"{x:.1f}" for x in table[-1]))
row("mean", "", "", *(f"{mean(column):.1f}" for column in zip(*table)))
