"""Whether tuning pads the output: each low-resource development set, under BLEU and under chrF."""

from collections import Counter

from harness import HOPEFEAR, heading, parser, row, run, unpacked
from sacrebleu import corpus_bleu, corpus_chrf

arguments = parser(__doc__)
arguments.add_argument("--languages", nargs="*", default=["aym", "bzd", "hch", "jav"])
arguments.add_argument("--metrics", nargs="*", default=["bleu", "chrf"])
options, for_train = arguments.parse_known_args()


def endings(lines):
    return Counter(tuple(line.split()[-2:]) for line in lines)


def ratio(output, references, split):
    ours, theirs = (sum(len(split(line)) for line in lines) for lines in (output, references))
    return ours / theirs


units = ("tokens", "words", "characters")
ratios = [f"Length ratio in {unit}" for unit in units]
heading("Language", "Tuned for", "BLEU", "chrF", *ratios, "Commonest ending, % of lines")
for language in options.languages:
    folder = options.data / "lowres" / language
    train, dev = (
        [unpacked(folder / f"{part}.{side}.xz") for side in ("src", "tgt")]
        for part in ("train", "dev")
    )
    references = dev[1].read_bytes().decode().split("\n")[:-1]
    for metric in options.metrics:
        tuning = ["--dev", *dev, "--metric", metric, *for_train]
        training = [*HOPEFEAR, "train", *train, "-o", "model", *tuning]
        translating = [*HOPEFEAR, "translate", "model", "-i", dev[0]]
        output = run(training, translating).output.split("\n")[:-1]
        bleu, chrf = (score(output, [references]) for score in (corpus_bleu, corpus_chrf))
        words = ratio(output, references, str.split)
        characters = ratio(output, references, lambda line: "".join(line.split()))
        commonest = 100 * max(endings(output).values()) / len(output)
        row(language, metric, bleu.score, chrf.score, bleu.ratio, words, characters, commonest)
