"""`align` against fast_align in both directions plus atools: whole-process time and memory."""

from pathlib import Path

from harness import HOPEFEAR, SCRATCH, SOURCES, heading, parser, race, row, shell, unpacked

arguments = parser(__doc__)
add = arguments.add_argument
add("--fast-align", type=Path, required=True, help="the folder with fast_align and atools")
add("--corpora", nargs="+", choices=SOURCES, default=list(SOURCES))
add(
    "--gold",
    nargs=2,
    type=Path,
    metavar=("CORPUS", "LINKS"),
    help="also find error rates: "
    "`source ||| target` lines, and links for the first of them: 0-0 if sure, 0p0 if possible",
)
options = arguments.parse_args()


def contest(corpus):
    folder = options.fast_align.resolve()
    train = [folder / "fast_align", "-i", corpus, "-d", "-o", "-v"]
    join = [folder / "atools", "-i", "forward", "-j", "reverse", "-c", "grow-diag-final-and"]
    steps = {"forward": train, "reverse": [*train, "-r"], "theirs": join}
    return race(
        theirs=[shell(*x, stdout=to) for to, x in steps.items()],
        ours=[[*HOPEFEAR, "align", corpus, "-o", "ours"]],
    ).values()


def joined(name):
    path = SCRATCH / f"{name}.pairs"
    source, target = (
        unpacked(options.data / name / f"train.{x}.xz") for x in (SOURCES[name], "en")
    )
    with source.open("rb") as sources, target.open("rb") as targets, path.open("wb") as file:
        file.writelines(
            b"%s ||| %s" % (x.rstrip(), y) for x, y in zip(sources, targets, strict=True)
        )
    return path


def error_rate(path, gold):
    """Och and Ney's alignment error rate, in percent."""
    right = total = 0
    for line, truth in zip(path.read_text().splitlines(), gold.read_text().splitlines()):
        found, possible = set(line.split()), set(truth.replace("p", "-").split())
        sure = possible & set(truth.split())
        right += len(found & sure) + len(found & possible)
        total += len(found) + len(sure)
    return 100 * (1 - right / total)


heading("Corpus", "fast_align, s", "hopefear, s", "Times as fast", "Peak MB of each")
for name in options.corpora:
    theirs, ours = contest(joined(name))
    memory = f"{theirs.megabytes:.0f}, {ours.megabytes:.0f}"
    row(name, theirs.seconds, ours.seconds, f"{theirs.seconds / ours.seconds:.1f}", memory)

if options.gold:
    corpus, gold = options.gold
    contest(corpus.resolve())
    heading("Error rate", "fast_align", "hopefear")
    row(corpus.name, *(error_rate(SCRATCH / name, gold) for name in ("theirs", "ours")))
