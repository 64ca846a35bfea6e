"""Decoding, the tuning loop and training against Moses, on Multi30k. It takes half an hour."""

import shlex
from importlib import import_module
from pathlib import Path
from statistics import median

import moses_system
from harness import HOPEFEAR, SCRATCH, corpus_of, heading, parser, race, row, run

PARTS = ["decoding", "decoder", "loop", "training"]
SEEDS = (1, 2, 3)

arguments = parser(__doc__)
arguments.add_argument("--moses", type=Path, required=True, help="Moses' `bin`, beside `scripts`")
arguments.add_argument("--fast-align", type=Path, help="the folder with fast_align and atools")
arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
options = arguments.parse_args()
moses = options.moses.resolve()
system = options.data.resolve() / "multi30k/moses"
corpus = corpus_of(options.data, "multi30k")
files = (system / name for name in ("phrase-table.gz", "reordering-table.gz", "lm.arpa.gz"))
commands, ini = moses_system.binarising(moses, *files, "binarised")
run(*commands, [*HOPEFEAR, "import", system / "moses.ini", "-o", "imported"])
translate = [*HOPEFEAR, "translate", "imported", "--threads", 1, "-i", corpus.test[0]]
held_out = ["--source", corpus.dev[0], "--ref", corpus.dev[1], "--tokenize", "none", "--json"]
afterwards = []  # what needs NumPy waits, since a child's peak memory includes its parent's


def speeds(title, theirs, ours):
    cells = theirs.seconds, ours.seconds, f"{theirs.seconds / ours.seconds:.1f}"
    row(title, *cells, f"{theirs.megabytes:.0f}, {ours.megabytes:.0f}")


def decoding():
    heading("1,000 sentences, one thread", "Moses2, s", "hopefear, s", "Times as fast", "Peak MB")
    lists = ["-n-best-list", "theirs.nbest", 100, "distinct"]
    for title, theirs, ours in [("best", [], []), ("distinct 100-best", lists, ["--nbest", 100])]:
        theirs = moses_system.decoding(moses, ini, corpus.test[0], *theirs)
        speeds(title, *race(theirs=[theirs], ours=[[*translate, *ours]]).values())
    # Neither decoder keeps a translation from one sentence for the next.
    (tenfold := SCRATCH / "tenfold").write_bytes(corpus.test[0].read_bytes() * 10)
    theirs, ours = moses_system.decoding(moses, ini, tenfold), [*translate[:-1], tenfold]
    speeds("best, ten times over", *race(theirs=[theirs], ours=[ours]).values())
    best, every = (run([*translate, "--nbest", *x]).output for x in ([1], [300, "--no-distinct"]))
    theirs = (SCRATCH / "theirs.nbest").read_text()
    afterwards.append(lambda outputs: [outputs.agreement(x, theirs) for x in (best, every)])


def decoder():
    command = f"{shlex.quote(str(moses / 'moses2'))} -f {{weights}} -threads 2"
    command += " -n-best-list {nbest} {size} distinct"
    tune = [*HOPEFEAR, "tune", "--decoder", command, "--init", ini, "-o", "tuned.ini", *held_out]
    result = run([*tune, "--rounds", 3])
    output = run(moses_system.decoding(moses, "tuned.ini", corpus.dev[0])).output.splitlines()

    def report(outputs):
        heading("`tune --decoder`, 3 rounds", "Seconds", "Start", "Tuned", "Moses2 with the result")
        scores = result.json["start"], result.json["score"], outputs.bleu(output, corpus.dev[1:])
        row("Moses2", result.seconds, *scores)

    afterwards.append(report)


def loop():
    def ours(seed, *more):
        return run([*HOPEFEAR, "tune", "--model", "imported", *held_out, "--seed", seed, *more])

    def theirs(name, *more):
        timing = run(moses_system.tuning(moses, ini, corpus, name, *more))
        return timing, run(moses_system.decoding(moses, f"{name}/moses.ini", corpus.test[0])).output

    ours(0, "-o", "warm")
    runs, further = {"hopefear": [], "`--batch-mira`": []}, []
    for seed in SEEDS:
        mira = ["--batch-mira", "--return-best-dev", "--maximum-iterations", 10]
        runs["`--batch-mira`"].append(theirs(f"mira{seed}", *mira))
        tuned = ours(seed, "-o", f"w{seed}")
        runs["hopefear"].append((tuned, run([*translate, "--weights", f"w{seed}"]).output))
        again = ours(seed, "--init", f"w{seed}", "--rounds", 3, "-o", "again")
        further.append(again.json["score"] - tuned.json["score"])
    runs["MERT"] = [theirs("mert")]
    seconds = {name: median(x.seconds for x, _ in own) for name, own in runs.items()}
    tested = {name: [x.splitlines() for _, x in own] for name, own in runs.items()}

    def report(outputs):
        heading(
            "Loop, two cores",
            "Seconds",
            "Ours is so many times as fast",
            "Test BLEU",
            "Ours not below",
        )
        for name, lines in tested.items():
            scores = outputs.spread([outputs.bleu(x, corpus.test[1:]) for x in lines])
            share = outputs.share_not_below(tested["hopefear"], lines, corpus.test[1:])
            row(name, seconds[name], f"{seconds[name] / seconds['hopefear']:.1f}", scores, share)
        print("\nThree further rounds gain", ", ".join(f"{x:.2f}" for x in further))

    afterwards.append(report)


def training():
    results = race(
        theirs=moses_system.training(moses, options.fast_align.resolve(), corpus),
        ours=[corpus.training("plain", "--features", "moses", "--method", "none")],
        tuned=[corpus.training("tuned", "--dev", *corpus.dev)],
    )
    heading("Training, two cores", "Moses, s", "hopefear, s", "Times as fast", "Peak MB")
    speeds("corpus to model, Moses' features", results["theirs"], results["ours"])
    row(
        "corpus to tuned system, our defaults",
        "",
        results["tuned"].seconds,
        "",
        round(results["tuned"].megabytes),
    )


for part in (decoding, decoder, loop, training):
    if part.__name__ in options.parts:
        part()
for report in afterwards:
    report(import_module("outputs"))
