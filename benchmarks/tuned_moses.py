"""Test BLEU of Moses, trained and tuned on each corpus that `quality.py` uses. Half an hour."""

from pathlib import Path

import moses_system
from harness import POOLS, SCRATCH, corpus_of, heading, parser, row, run
from outputs import bleu

TUNERS = {"mert": [], "mira": ["--batch-mira", "--return-best-dev", "--maximum-iterations", 10]}

arguments = parser(__doc__)
arguments.add_argument("--moses", type=Path, required=True, help="Moses' `bin`, beside `scripts`")
arguments.add_argument("--fast-align", type=Path, required=True, help="the folder with atools too")
options = arguments.parse_args()
moses = options.moses.resolve()

heading("Corpus", "Untuned", "MERT", "`--batch-mira`")
for name in POOLS:
    corpus = corpus_of(options.data, name)
    run(*moses_system.training(moses, options.fast_align.resolve(), corpus))
    for at, path in enumerate(corpus.dev[1:]):
        (SCRATCH / f"{name}.ref{at}").symlink_to(path)
    held_out = corpus._replace(dev=[corpus.dev[0], SCRATCH / f"{name}.ref"])
    systems = [SCRATCH / "trained/moses.ini"]
    for tuner, settings in TUNERS.items():
        run(moses_system.tuning(moses, systems[0], held_out, f"{name}.{tuner}", *settings))
        systems.append(SCRATCH / f"{name}.{tuner}/moses.ini")
    outputs = (run(moses_system.decoding(moses, ini, corpus.test[0])).output for ini in systems)
    row(name, *(bleu(output.splitlines(), corpus.test[1:]) for output in outputs))
