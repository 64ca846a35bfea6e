"""Hiero decoding and training against cdec, on Multi30k. It takes a quarter of an hour."""

import shlex
from importlib import import_module
from pathlib import Path

import moses_system
from cdec_system import Cdec
from harness import HOPEFEAR, SCRATCH, corpus_of, heading, opening, parser, race, row, run

# Both decoders take these, and cdec's tuning starts from them. Without a weight for glue or for
# singletons, different derivations would tie.
WEIGHTS = """EgivenFCoherent -0.6
SampleCountF -0.1
CountEF 0.3
MaxLexFgivenE -0.4
MaxLexEgivenF -0.3
IsSingletonF -0.013
IsSingletonFE -0.2
Glue 0.017
WordPenalty -2
PassThrough -1.5
LanguageModel_OOV -1
LanguageModel 1
"""

arguments = parser(__doc__)
add = arguments.add_argument
add("--cdec", type=Path, required=True, help="cdec's build folder")
add("--moses", type=Path, required=True, help="the folder with lmplz and build_binary")
add("--fast-align", type=Path, required=True, help="the folder with fast_align and atools")
add("--sentences", type=int, default=300, help="of the test set, to time decoding on")
add("--iterations", type=int, default=5, help="of cdec's MERT, whose own default is 15")
add("--parts", nargs="+", default=["decoding", "driving", "training"])
options = arguments.parse_args()
cdec = options.cdec.resolve()
moses = options.moses.resolve()
corpus = corpus_of(options.data, "multi30k")
(SCRATCH / "weights").write_text(WEIGHTS)
run(
    *moses_system.aligning(options.fast_align.resolve(), corpus, "links"),
    moses_system.estimating(moses, corpus),
)
system = Cdec(cdec, moses, ".")
binarising, indexing = system.preparing(corpus, "links", SCRATCH / "lm.arpa")
run(binarising)
# About as many edges as our own forests keep. On whole forests, cdec's MERT takes hours.
(SCRATCH / "mert.ini").write_text((SCRATCH / "cdec.ini").read_text() + "density_prune=30\n")


def some(path, name):
    return opening(path, name, options.sentences)


def outputs():
    """Imported late, since a child's peak memory includes its parent's."""
    return import_module("outputs")


def decoding():
    (SCRATCH / "some").mkdir()
    for number in range(options.sentences):
        (SCRATCH / f"some/{number}").symlink_to(SCRATCH / f"test/grammar.{number}")
    grammar = ["--grammar", "some", "--weights", "weights"]
    run([*HOPEFEAR, "import", "arpa.ini", *grammar, "-o", "imported"])
    text = some(corpus.test[0], "text")
    some(SCRATCH / "test.sgm", "segments.sgm")
    translate = [*HOPEFEAR, "translate", "imported", "--threads", 1, "-i", text, "--nbest", 1]
    theirs, ours = race(theirs=[system.decoding("segments", "weights")], ours=[translate]).values()
    heading("Decoding, one thread", "cdec, s", "hopefear, s", "Times as fast", "Peak MB of each")
    times = theirs.seconds, ours.seconds, f"{theirs.seconds / ours.seconds:.1f}"
    row(f"{options.sentences} sentences", *times, f"{theirs.megabytes:.0f}, {ours.megabytes:.0f}")
    outputs().agreement(ours.output, theirs.output)


def driving():
    tune = [*HOPEFEAR, "tune", "--source", some(SCRATCH / "dev.sgm", "few.sgm"), "--rounds", 1]
    tune += ["--ref", some(corpus.dev[1], "few.en"), "--tokenize", "none", "--init", "weights"]
    decoder = shlex.quote(str(cdec / "decoder/cdec"))
    tune += ["--decoder", decoder + " -c cdec.ini -w {weights} -k {size} -r --quiet"]
    history = run([*tune, "-o", "driven", "--json"]).json["history"]
    print("\n`tune --decoder` around cdec, BLEU by iteration:", *(f"{x:.2f}" for x in history))


def training():
    sides = (path.read_text().splitlines() for path in (SCRATCH / "dev.sgm", corpus.dev[1]))
    (SCRATCH / "dev.set").write_text("".join(f"{x} ||| {y}\n" for x, y in zip(*sides)))
    mert = [cdec / "training/dpmert/dpmert.pl", "--config", "mert.ini", "--weights", "weights"]
    mert += ["--devset", "dev.set", "--jobs", 2, "--iterations", options.iterations]
    seconds = extracted.seconds + run([*mert, "--output-dir", "mert"]).seconds
    listed = run(system.decoding("test", "mert/weights.final")).output.splitlines()
    theirs, references = [line.split(" ||| ")[1] for line in listed], corpus.test[1:]
    train = corpus.training("trained", "--model", "hiero", "--dev", *corpus.dev, "--threads", 1)
    trained = race(ours=[train])["ours"]
    heading("Corpus to tuned system", "cdec on two cores, s", "hopefear on one, s", "Times as fast")
    row("Multi30k", seconds, trained.seconds, f"{seconds / trained.seconds:.1f}")
    ours = run([*HOPEFEAR, "translate", "trained", "-i", corpus.test[0]]).output.splitlines()
    heading("Test BLEU: hopefear", "cdec", "Ours not below")
    scores = [outputs().bleu(each, references) for each in (ours, theirs)]
    row(*scores, outputs().share_not_below([ours], [theirs], references))


extracted = run(indexing, system.extracting(corpus.dev[0], "dev"))
run(system.extracting(corpus.test[0], "test"))
for part in (decoding, driving, training):
    if part.__name__ in options.parts:
        part()
