"""Hiero decoding and training against cdec, on Multi30k. It takes a quarter of an hour."""

import shlex
from importlib import import_module
from pathlib import Path

import moses_system
from harness import HOPEFEAR, SCRATCH, corpus_of, heading, parser, race, row, run, shell

# Both decoders take these, and cdec's tuning starts from them, as ours does.
WEIGHTS = """EgivenFCoherent -0.6
SampleCountF -0.1
CountEF 0.3
MaxLexFgivenE -0.4
MaxLexEgivenF -0.3
IsSingletonFE -0.2
WordPenalty -2
PassThrough -1.5
LanguageModel_OOV -1
LanguageModel 1
"""
CONFIGURATION = """formalism=scfg
add_pass_through_rules=true
cubepruning_pop_limit=200
feature_function=WordPenalty
feature_function=KLanguageModel {}
"""

arguments = parser(__doc__)
add = arguments.add_argument
add("--cdec", type=Path, required=True, help="cdec's build folder")
add("--moses", type=Path, required=True, help="the folder with lmplz and build_binary")
add("--fast-align", type=Path, required=True, help="the folder with fast_align and atools")
add("--sentences", type=int, default=300, help="of the test set, to time decoding on")
add("--iterations", type=int, default=5, help="of cdec's MERT, whose own default is 15")
options = arguments.parse_args()
cdec = options.cdec.resolve()
moses = options.moses.resolve()
corpus = corpus_of(options.data, "multi30k")
(SCRATCH / "weights").write_text(WEIGHTS)
for name, lm in (("cdec.ini", "lm.bin"), ("ours.ini", "lm.arpa")):
    (SCRATCH / name).write_text(CONFIGURATION.format(SCRATCH / lm))
# About as many edges as our own forests keep. On whole forests, cdec's MERT takes hours.
(SCRATCH / "mert.ini").write_text((SCRATCH / "cdec.ini").read_text() + "density_prune=30\n")
run(
    *moses_system.aligning(options.fast_align.resolve(), corpus, "links"),
    moses_system.estimating(moses, corpus),
    [moses / "build_binary", "lm.arpa", "lm.bin"],
)


def extracting(source, name):
    extract = [cdec / "extractor/extract", "-c", "extract.ini", "-t", 2, "-g", SCRATCH / name]
    return shell(*extract, stdin=source, stdout=f"{name}.sgm")


def decoding(source, weights, *more):
    return shell(
        cdec / "decoder/cdec", "-c", "cdec.ini", "-w", weights, "--quiet", *more, stdin=source
    )


def opening(path, name):
    (SCRATCH / name).write_text(
        "".join(path.read_text().splitlines(keepends=True)[: options.sentences])
    )
    return name


index = [cdec / "extractor/sacompile", "-f", corpus.train[0], "-e", corpus.train[1], "-a", "links"]
extracted = run(
    [*index, "-o", SCRATCH / "index", "-c", "extract.ini"], extracting(corpus.dev[0], "dev")
)
sides = (path.read_text().splitlines() for path in (SCRATCH / "dev.sgm", corpus.dev[1]))
(SCRATCH / "dev.set").write_text("".join(f"{x} ||| {y}\n" for x, y in zip(*sides)))
mert = [cdec / "training/dpmert/dpmert.pl", "--config", "mert.ini", "--weights", "weights"]
mert += ["--devset", "dev.set", "--jobs", 2, "--iterations", options.iterations]
tuned = run([*mert, "--output-dir", "mert"])
ours = race(
    ours=[corpus.training("trained", "--model", "hiero", "--dev", *corpus.dev, "--threads", 1)]
)["ours"]
heading(
    "Corpus to tuned system",
    "cdec on two cores, s",
    "hopefear on one, s",
    "Times as fast",
    "Our peak MB",
)
seconds = extracted.seconds + tuned.seconds
row("Multi30k", seconds, ours.seconds, f"{seconds / ours.seconds:.1f}", round(ours.megabytes))

run(extracting(corpus.test[0], "test"))
(SCRATCH / "some").mkdir()
for number in range(options.sentences):
    (SCRATCH / f"some/{number}").symlink_to(next((SCRATCH / "test").glob(f"grammar.{number}")))
run(
    [*HOPEFEAR, "import", "ours.ini", "--grammar", "some", "--weights", "weights", "-o", "imported"]
)
translate = [
    *HOPEFEAR,
    "translate",
    "imported",
    "--threads",
    1,
    "-i",
    opening(corpus.test[0], "text"),
]
segments = opening(SCRATCH / "test.sgm", "segments")
theirs, ours = race(
    theirs=[decoding(segments, "weights", "-k", 1)], ours=[[*translate, "--nbest", 1]]
).values()
heading("Decoding, one thread", "cdec, s", "hopefear, s", "Times as fast", "Peak MB of each")
memory = f"{theirs.megabytes:.0f}, {ours.megabytes:.0f}"
row(
    f"{options.sentences} sentences",
    theirs.seconds,
    ours.seconds,
    f"{theirs.seconds / ours.seconds:.1f}",
    memory,
)

outputs = import_module("outputs")  # only now, since a child's peak memory includes its parent's
outputs.agreement(ours.output, theirs.output)
tested = [
    run(command).output.splitlines()
    for command in (
        [*HOPEFEAR, "translate", "trained", "-i", corpus.test[0]],
        decoding("test.sgm", "mert/weights.final"),
    )
]
heading("Test BLEU: hopefear", "cdec", "Ours not below")
references = corpus.test[1:]
row(
    *(outputs.bleu(x, references) for x in tested),
    outputs.share_not_below(tested[:1], tested[1:], references),
)

tune = [*HOPEFEAR, "tune", "--source", opening(SCRATCH / "dev.sgm", "few.sgm"), "--rounds", 1]
tune += ["--ref", opening(corpus.dev[1], "few.en"), "--tokenize", "none", "--init", "weights"]
command = (
    f"{shlex.quote(str(cdec / 'decoder/cdec'))} -c cdec.ini -w {{weights}} -k {{size}} -r --quiet"
)
history = run([*tune, "--decoder", command, "-o", "driven", "--json"]).json["history"]
print("\n`tune --decoder` around cdec, BLEU by iteration:", *(f"{x:.2f}" for x in history))
