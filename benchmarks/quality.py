"""Test BLEU of `train` with its defaults on three corpora, and character-level spelling."""

from statistics import mean

from harness import HOPEFEAR, POOLS, corpus_of, heading, parser, row, run, unpacked

TUNED_MOSES = {"multi30k": 40.49, "tatoeba": 24.99, "fisher": 26.25}

arguments = parser(__doc__)
arguments.add_argument("--models", nargs="*", default=["phrase", "hiero"])
options = arguments.parse_args()

heading(
    "Model", "Corpus", "Seconds", "Peak MB", "Unknown words, %", "Test BLEU", "Over tuned Moses"
)
for model in options.models:
    gains = []
    for name in POOLS:
        corpus = corpus_of(options.data, name)
        sets = ["--dev", *corpus.dev, "--test", *corpus.test]
        result = run(corpus.training("model", "--model", model, *sets, "--json"))
        test = result.json["test"]
        gains.append(test["score"] - TUNED_MOSES[name])
        cells = result.seconds, round(result.megabytes), test["unknown_rate"], test["score"]
        row(model, name, *cells, f"{gains[-1]:+.2f}")
    row(model, "mean", "", "", "", "", f"{mean(gains):+.2f}")

train, dev = (
    [unpacked(options.data / f"spelling/{part}.{side}.xz") for side in ("orig", "norm")]
    for part in ("train", "dev")
)
# The development set is only scored: tuning holds out training pairs.
result = run(
    [*HOPEFEAR, "train", *train, "-o", "spelling", "--tokenize", "char", "--test", *dev, "--json"]
)
edits = result.json["test"]["score"], result.json["test"]["edits"]
heading("Spelling", "Seconds", "Errors", "In characters")
row("development set", result.seconds, round(edits[0] * edits[1]["words"] / 100), edits[1]["words"])
