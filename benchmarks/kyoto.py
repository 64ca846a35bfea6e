"""Whole systems on 240,000 pairs of raw Japanese and English. It takes most of an hour."""

import json

from harness import HOPEFEAR, SCRATCH, corpus_of, heading, parser, row, run

SYSTEMS = {
    "default": [],
    "hiero": ["--model", "hiero"],
    "xbleu": ["--method", "xbleu"],
    "maxvio": ["--method", "maxvio", "--folds", 2, "--epochs", 1],
}

arguments = parser(__doc__)
arguments.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
options = arguments.parse_args()
corpus = corpus_of(options.data, "kyoto")

heading("System", "Seconds", "Peak MB", "Model MB", "Dense", "Sparse", "Tuning BLEU", "Test BLEU")
for name in options.systems:
    sets = ["--dev", *corpus.dev, "--test", *corpus.test]
    result = run([*HOPEFEAR, "train", *corpus.train, *sets, *SYSTEMS[name], "-o", "m", "--json"])
    stored = sum(path.stat().st_size for path in (SCRATCH / "m").rglob("*.npy")) >> 20
    dense = len(json.loads((SCRATCH / "m/manifest.json").read_text())["features"])
    sparse = len(run([*HOPEFEAR, "weights", "m", "--top", 0]).output.splitlines()) - dense
    scores = [result.json[part]["score"] for part in ("tuning", "test")]
    row(name, round(result.seconds), round(result.megabytes), stored, dense, sparse, *scores)
    if result.json["sparse"]:
        print(result.json["sparse"]["epochs"], flush=True)
    if name == "default":
        for pops in (100, 400):
            result = run([*HOPEFEAR, "translate", "m", "-i", corpus.dev[0], "--pop-limit", pops])
            (SCRATCH / "output").write_text(result.output)
            bleu = run([*HOPEFEAR, "score", "output", "--ref", corpus.dev[1], "--json"]).json[
                "score"
            ]
            row(f"its development set, pop limit {pops}", result.seconds, *[""] * 4, bleu, "")
