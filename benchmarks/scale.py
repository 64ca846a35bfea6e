"""Large generated inputs: a million JSON candidates, and a million sparse features."""

import json

import numpy as np
from harness import HOPEFEAR, SCRATCH, heading, row, run

import hopefear

random = np.random.default_rng(0)


def write_json(sentences):
    with (SCRATCH / "list").open("w") as file, (SCRATCH / "ref").open("w") as references:
        for first in range(0, sentences, 1000):
            lists = hopefear.generate_lists(1000, 100, seed=first)
            references.writelines(f"{text}\n" for text in lists.references)
            for sentence, at in np.ndindex(1000, 100):
                scores = {name: own[sentence, at].item() for name, own in lists.features.items()}
                record = {"id": first + sentence, "text": lists.candidates[sentence][at], **scores}
                print(json.dumps(record), file=file)


def write_sparse(names, per_line):
    lists = hopefear.generate_lists(2000, 50, seed=0)
    (SCRATCH / "ref").write_text("".join(f"{text}\n" for text in lists.references))
    with (SCRATCH / "list").open("w") as file:
        for line, (sentence, at) in enumerate(np.ndindex(2000, 50)):
            dense = (f"{name}={own[sentence, at]:.4f}" for name, own in lists.features.items())
            drawn = {line * 10 + n for n in range(10)} | set(
                random.integers(names, size=per_line - 10)
            )
            values = " ".join(
                [*dense, *(f"s_{name % names}=1" for name in {x % names for x in drawn})]
            )
            print(sentence, lists.candidates[sentence][at], values, 0, sep=" ||| ", file=file)


def measure(title, *options):
    result = run([*HOPEFEAR, "tune", "list", "--ref", "ref", "-o", "weights", *options])
    row(title, result.seconds, round(result.megabytes))


run([*HOPEFEAR, "demo"])
heading("Input", "Seconds", "Peak MB")
for sentences in (1000, 10_000):
    write_json(sentences)
    measure(f"{100 * sentences:,} JSON candidates, auto")
for names, per_line in ((100_000, 20), (1_000_000, 20), (1_000_000, 60)):
    write_sparse(names, per_line)
    for method in ("mira", "pro", "auto"):
        measure(
            f"{names:,} sparse features, {per_line / 10:.0f} million non-zeros, {method}",
            "--method",
            method,
        )
