"""Rescore LibriSpeech with distilgpt2: tune on dev_other, rerank test_other, check with sclite."""

import re

import espnet
from harness import HOPEFEAR, SCRATCH, heading, parser, row, run

options = parser(__doc__)
espnet.add_arguments(options)
arguments = options.parse_args()
dev, test = (espnet.subset(arguments, name) for name in ("dev_other", "test_other"))

features = ["--feature", f"lm={dev.lm}", "--add", "words", "--group", "prefix"]
print(
    run([*HOPEFEAR, "tune", dev.folder, "--ref", dev.references, *features, "-o", "tuned"]).output
)
(SCRATCH / "first").write_text("score 0\nlm 0\n")
for name in ("first", "tuned"):
    rerank = ["rerank", test.folder, "--weights", name, "--feature", f"lm={test.lm}"]
    (SCRATCH / f"{name}.trn").write_text(run([*HOPEFEAR, *rerank, "--output", "trn"]).output)
scoring = ["--ref", test.references, "--metric", "wer"]
systems = ["--system", "first=first.trn", "--system", "tuned=tuned.trn"]
print(run([*HOPEFEAR, "compare", *scoring, *systems, "--test", "bootstrap"]).output)

pairs = (line.split(maxsplit=1) for line in test.references.read_text().splitlines())
(SCRATCH / "ref.trn").write_text("".join(f"{text} ({key})\n" for key, text in pairs))
report = run(
    ["sctk", "sclite", "-r", "ref.trn", "-h", "tuned.trn", "-i", "rm", "-o", "rsum", "stdout"]
)
_, words, _, swaps, deletions, insertions, *_ = re.findall(
    r"\d+", re.search(r"\| Sum .*", report.output)[0]
)
ours = run([*HOPEFEAR, "score", "tuned.trn", *scoring, "--json"]).json["edits"]
heading("Scorer", *ours)
row("hopefear", *ours.values())
row("sclite", swaps, insertions, deletions, words)
