"""MERT against Moses' `extractor` and `mert`: time, memory and tuning BLEU."""

from pathlib import Path
from statistics import mean, stdev

import moses
from harness import POOLS, SCRATCH, heading, lists_of, parser, race, row, run

options = parser(__doc__)
options.add_argument("--moses", type=Path, required=True, help="the folder with Moses' programs")
arguments = options.parse_args()
folder = arguments.moses.resolve()

lists = lists_of(arguments.data, "multi30k")
ours = lists.tune("--method", "mert", "--restarts", 20, "--threads", 1)
results = race(
    **{
        "Moses": [moses.extractor(folder, lists), moses.mert(folder, lists, seed=1)],
        "hopefear": [ours],
        "hopefear, two threads": [[*ours, "--threads", 2]],
        "hopefear, `--tokenize 13a`": [[*ours, "--tokenize", "13a"]],
    }
)
results["hopefear, first run"] = run(ours, environment={"HOPEFEAR_CACHE": str(SCRATCH / "cold")})
heading("Multi30k pool", "Seconds", "Times as fast", "Peak MB")
for name, result in results.items():
    row(
        name,
        result.seconds,
        f"{results['Moses'].seconds / result.seconds:.1f}",
        round(result.megabytes),
    )

heading("Tuning BLEU, seeds 1-5", "Start", "Mean", "Deviation")
for pool in POOLS:
    lists = lists_of(arguments.data, pool)
    runs = [run(lists.tune("--method", "mert", "--seed", seed)).json for seed in range(1, 6)]
    scores = [each["score"] for each in runs]
    row(pool, runs[0]["start"], mean(scores), stdev(scores))
