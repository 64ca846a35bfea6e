"""Whole systems on 240,000 pairs of raw Japanese and English. It takes over an hour.

With --release, each system is trained by both versions in turn. p is the paired bootstrap's, for a
test BLEU below the first row's.
"""

from importlib import import_module
from pathlib import Path
from statistics import median

import moses_system
from harness import (
    HOPEFEAR,
    SCRATCH,
    Corpus,
    compile_ours,
    corpus_of,
    heading,
    opening,
    parser,
    row,
    run,
    versions,
    with_release,
)

SYSTEMS = {
    "default": [],
    "hiero": ["--model", "hiero"],
    "xbleu": ["--method", "xbleu"],
    "maxvio": ["--method", "maxvio", "--folds", 2, "--epochs", 1],
}

arguments = with_release(parser(__doc__))
add = arguments.add_argument
add("--systems", nargs="*", choices=SYSTEMS, default=list(SYSTEMS))
add("--rounds", type=int, default=1, help="how often to time each")
add("--moses", type=Path, help="Moses' `bin`, beside `scripts`, to time its training once")
add("--fast-align", type=Path, help="the folder with fast_align and atools")
options = arguments.parse_args()
corpus, programs = corpus_of(options.data, "kyoto"), versions(options)


def warm_up():
    compile_ours()
    few = [opening(path, f"few{at}", 2000) for at, path in enumerate(corpus.train)]
    for program in programs.values():
        run([*program, "train", *few, "--rounds", 2, "-o", "few"])
        run([*program, "translate", "few", "-i", few[0]])


def trained_and_tested(version, system):
    program, model = programs[version], SCRATCH / f"{version}.{system}"
    sets = [*corpus.train, "--dev", *corpus.dev]
    training = run([*program, "train", *sets, *SYSTEMS[system], "-o", model, "--json"])
    translating = run([*program, "translate", model, "-i", corpus.test[0]])
    return training, translating, sum(x.stat().st_size for x in model.rglob("*.npy")) / 1e6


def systems():
    results = {}
    for system in options.systems * options.rounds:
        for version in programs:
            results.setdefault((system, version), []).append(trained_and_tested(version, system))
    return results


def report(results):
    """NumPy comes last, since a child's peak memory includes its parent's."""
    hopefear, references = import_module("hopefear"), corpus.test[1]
    costs = "Training, s", "Peak MB", "Model MB", "Translating, s"
    heading("System", "Version", *costs, "Tuning BLEU", "Test BLEU", "p")
    outputs = [runs[0][1].output.splitlines() for runs in results.values()]
    for (key, runs), output in zip(results.items(), outputs):
        trainings, translatings, sizes = zip(*runs)
        seconds = [median(x.seconds for x in each) for each in (trainings, translatings)]
        memory = round(max(x.megabytes for x in trainings)), round(sizes[0])
        scores = trainings[0].json["tuning"]["score"], hopefear.score(output, references).score
        share = import_module("outputs").share_not_below([output], outputs[:1], [references], "13a")
        row(*key, round(seconds[0]), *memory, seconds[1], *scores, f"{share:.3f}")


def against_moses():
    """Both start from our tokens, and neither tunes."""
    untuned = ["--features", "moses", "--method", "none"]
    run([*HOPEFEAR, "train", *corpus.train, *untuned, "-o", "untuned", "--export", "export"])
    tokens = Corpus(
        [SCRATCH / "export" / name for name in ("corpus.source", "corpus.target")], [], []
    )
    heading("Tokens to an untuned model", "Seconds", "Peak MB")
    theirs = moses_system.training(options.moses.resolve(), options.fast_align.resolve(), tokens)
    for name, commands in {
        "Moses": theirs,
        "hopefear, Moses' features": [tokens.training("untuned", *untuned)],
        "hopefear, the default features": [tokens.training("untuned", "--method", "none")],
    }.items():
        result = run(*commands)
        row(name, round(result.seconds), round(result.megabytes))


warm_up()
found = systems()
if options.moses:
    against_moses()
report(found)
