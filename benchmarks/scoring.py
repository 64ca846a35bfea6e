"""`score` against sacreBLEU: whole-process time on one thread, and start-up times."""

from itertools import cycle, islice

from harness import HOPEFEAR, SACREBLEU, SCRATCH, heading, parser, race, row, unpacked

data = parser(__doc__).parse_args().data


def corpus(pair, lines):
    """Real outputs end to end. A word added to each line keeps any cache of lines from helping."""
    folder, paths = data / "wmt22" / pair, []
    for name, pattern in (("hyp", "hyp.*"), ("ref", "ref.A.*")):
        texts = b"".join(
            unpacked(x).read_bytes() for x in sorted(folder.glob(pattern))
        ).splitlines()
        numbered = enumerate(islice(cycle(texts), lines))
        paths.append(SCRATCH / name)
        paths[-1].write_bytes(b"".join(b"n%d %s\n" % (at // 1000, text) for at, text in numbered))
    return paths


heading(
    "Metric", "Pair", "Lines", "sacreBLEU, s", "hopefear, s", "Times as fast", "Peak MB of each"
)
for metric, pair, lines in [
    *((metric, "de-en", lines) for lines in (2000, 70_000) for metric in ("bleu", "chrf")),
    *(("ter", "de-en", lines) for lines in (2000, 10_000)),
    *(("bleu", "en-zh", lines) for lines in (2000, 70_000)),
]:
    hypotheses, references = corpus(pair, lines)
    peer = [*SACREBLEU, references, "-i", hypotheses, "-m", metric, "-l", pair, "-b", "-w", 6]
    score = [*HOPEFEAR, "score", hypotheses, "--ref", references, "--metric", metric, "--json"]
    theirs, ours = race(theirs=[peer], ours=[[*score, "--threads", 1]]).values()
    assert abs(float(theirs.output) - ours.json["score"]) < 1e-6
    memory = f"{theirs.megabytes:.0f}, {ours.megabytes:.0f}"
    row(
        metric,
        pair,
        lines,
        theirs.seconds,
        ours.seconds,
        f"{theirs.seconds / ours.seconds:.1f}",
        memory,
    )

tiny = (data / "moses-old").resolve()
heading("Start-up", "Seconds")
for name, result in race(
    **{
        "`--help`": [[*HOPEFEAR, "--help"]],
        "`tune`, 10 sentences": [
            [*HOPEFEAR, "tune", tiny / "nbest.1.gz", "--ref", tiny / "reference"]
        ],
    }
).items():
    row(name, result.seconds)
