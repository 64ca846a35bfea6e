"""`lm` against KenLM's lmplz: whole-process time and memory, and how far their numbers differ."""

import sys
from pathlib import Path

from harness import HOPEFEAR, SCRATCH, heading, parser, race, row, unpacked

arguments = parser(__doc__)
arguments.add_argument("--moses", type=Path, required=True, help="the folder with Moses' programs")
arguments.add_argument("--corpora", nargs="+", default=["fisher", "tatoeba", "multi30k", "kyoto"])
arguments.add_argument("--order", type=int, default=5)
options = arguments.parse_args()


def largest_difference(ours, theirs):
    """In any log probability or back-off, over every tenth n-gram."""
    sample, compared, largest = {}, 0, 0.0
    for at, (ngram, values) in enumerate(entries(ours)):
        if at % 10 == 0:
            sample[ngram] = values
    for ngram, values in entries(theirs):
        if ngram in sample:
            compared += 1
            largest = max(
                largest, *(abs(float(a) - float(b)) for a, b in zip(values, sample[ngram]))
            )
    if compared != len(sample):
        sys.exit(f"{len(sample) - compared} of our n-grams are not in lmplz's model")
    return largest


def entries(path):
    with path.open("rb") as file:
        for line in file:
            probability, *rest = line.rstrip(b"\n").split(b"\t")
            if rest:
                yield rest[0], [probability, *rest[1:]]


lmplz = [options.moses.resolve() / "lmplz", "-o", options.order, "-S", "1G", "-T", SCRATCH]
texts = {name: unpacked(options.data / name / "train.en.xz") for name in options.corpora}
# All timing comes first: a child's peak memory includes what this process held when it forked.
results = {
    name: race(
        theirs=[[*lmplz, "--text", text, "--arpa", f"{name}.theirs"]],
        ours=[[*HOPEFEAR, "lm", text, "--order", options.order, "-o", f"{name}.ours"]],
    )
    for name, text in texts.items()
}
heading(
    "Corpus", "Words", "lmplz, s", "hopefear, s", "Times as fast", "Peak MB of each", "Difference"
)
for name, result in results.items():
    theirs, ours = result.values()
    row(
        name,
        f"{len(texts[name].read_bytes().split()):,}",
        theirs.seconds,
        ours.seconds,
        f"{theirs.seconds / ours.seconds:.1f}",
        f"{theirs.megabytes:.0f}, {ours.megabytes:.0f}",
        f"{largest_difference(SCRATCH / f'{name}.ours', SCRATCH / f'{name}.theirs'):.0e}",
    )
