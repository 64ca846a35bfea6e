"""Test BLEU of `train` with its defaults on three corpora, and character-level spelling."""

from statistics import mean

from harness import HOPEFEAR, POOLS, corpus_of, heading, parser, row, run, unpacked

arguments = parser(__doc__)
arguments.add_argument("--models", nargs="*", default=["phrase", "hiero"])
options = arguments.parse_args()

heading("Model", "Corpus", "Seconds", "Peak MB", "Unknown words, %", "Test BLEU")
for model in options.models:
    scores = []
    for name in POOLS:
        corpus = corpus_of(options.data, name)
        sets = ["--dev", *corpus.dev, "--test", *corpus.test]
        result = run(corpus.training("model", "--model", model, *sets, "--json"))
        test = result.json["test"]
        scores.append(test["score"])
        cells = result.seconds, round(result.megabytes), test["unknown_rate"], test["score"]
        row(model, name, *cells)
    row(model, "mean", "", "", "", mean(scores))

train, dev = (
    [unpacked(options.data / f"spelling/{part}.{side}.xz") for side in ("orig", "norm")]
    for part in ("train", "dev")
)
# The development set is only scored: tuning holds out training pairs.
result = run(
    [*HOPEFEAR, "train", *train, "-o", "spelling", "--tokenize", "char", "--test", *dev, "--json"]
)
# Each character is a word in these files.
copied = run([*HOPEFEAR, "score", dev[0], "--ref", dev[1], "--metric", "wer", "--json"]).json
heading("Spelling, development set", "Seconds", "Errors", "In characters")
for name, seconds, scored in (
    ("trained", result.seconds, result.json["test"]),
    ("copied", "", copied),
):
    characters = scored["edits"]["words"]
    row(name, seconds, round(scored["score"] * characters / 100), characters)
