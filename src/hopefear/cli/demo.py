"""Train a translator from Middle English, and try it on verses that it has not seen."""

from pathlib import Path
from random import Random
from typing import Any

from hopefear.errors import InputError, listed
from hopefear.options.declaring import PATH, THREADS, Options, option

_ONE_IN, _VERSES_SHOWN, _LONGEST_SHOWN = 16, 4, 90
_USUAL_FOLDER = Path("hopefear-demo")
_QUICK_TUNING: dict[str, Any] = {"hold_out": 400, "rounds": 5}


class DemoOptions(Options):
    output: Path = option(
        _USUAL_FOLDER, "the folder", "DIR", PATH, usual=str(_USUAL_FOLDER), flags="-o --output"
    )
    lists: bool = option(False, "tune generated n-best lists instead")
    corpus: bool = option(False, "only write the verses, as the tutorial uses them")
    threads: int | None = option(None, THREADS)


def run_demo(options: DemoOptions) -> None:
    if options.lists:
        _tune_lists(options.threads)
    elif options.corpus:
        _write_corpus(options.output)
    else:
        _train(options.output, options.threads)


def _write_corpus(folder: Path) -> None:
    from hopefear.api.demo import verses
    from hopefear.files.clashes import check_outputs
    from hopefear.files.output import write_text

    pairs = list(dict.fromkeys(verses()))
    Random(0).shuffle(pairs)
    parts = {"test": pairs[:500], "dev": pairs[500:1500], "train": pairs[1500:]}
    texts = {
        folder / f"{part}.{suffix}": "".join(f"{line}\n" for line in lines)
        for part, chosen in parts.items()
        for suffix, lines in zip(("old", "new"), zip(*chosen))
    }
    check_outputs([], texts)
    if theirs := [x for x, text in texts.items() if x.exists() and x.read_bytes() != text.encode()]:
        raise InputError(f"the demo would overwrite {listed(theirs)}; name another folder")
    for path, text in texts.items():
        write_text(path, text)
    print(f"{folder} has train, dev and test verses, each as .old and .new.")


def _train(folder: Path, threads: int | None) -> None:
    from hopefear.api.demo import verses
    from hopefear.api.score import score
    from hopefear.api.train import train
    from hopefear.models.checksums import check_ours, record_ours

    results = ["model/manifest.json", "report.html"]
    if folder != _USUAL_FOLDER:
        check_ours(folder, results)
    pairs = verses()
    old, new = map(list, zip(*pairs[::_ONE_IN]))
    del pairs[::_ONE_IN]
    print(f"Wycliffe's New Testament to modern English: {len(pairs):,} verses to learn from.\n")
    source, target = zip(*pairs)
    model, report = folder / "model", folder / "report.html"
    options: dict[str, Any] = {"report": report, "threads": threads, "progress": True}
    training = train(source, target, output=model, test=[old, new], **_QUICK_TUNING, **options)
    record_ours(folder, results)
    assert training.test is not None
    print(training.tuning, end="\n\n")
    triples = zip(old, training.test.translations, new)
    short = [row for row in triples if len(row[0]) < _LONGEST_SHOWN]
    for row in short[:: len(short) // _VERSES_SHOWN][:_VERSES_SHOWN]:
        print("Wycliffe:  {}\nhopefear:  {}\nreference: {}\n".format(*row))
    copied = score(old, new).score
    translated = training.test.score.score
    print(f"On {len(old)} held-out verses, BLEU goes from {copied:.2f} to {translated:.2f}.")
    print(f"The report is {report}. Try your own:")
    print(f"  echo 'And he seide to hem, Come ye.' | hopefear translate {model}")


def _tune_lists(threads: int | None) -> None:
    from hopefear.api.demo import generate_lists
    from hopefear.api.rerank import rerank
    from hopefear.api.score import score
    from hopefear.api.tune import tune

    print("These n-best lists are generated: made-up words, with noisy scores of their errors.\n")
    dev, test = (generate_lists(sentences=500, size=50, seed=seed) for seed in (1, 2))
    tuning = tune(
        dev.candidates,
        dev.references,
        features=dev.features,
        init=dict.fromkeys(dev.features, 1.0),
        threads=threads,
        progress=True,
    )
    print(tuning)
    before, after = (
        score(rerank(test.candidates, weights, features=test.features), test.references).score
        for weights in (dict.fromkeys(dev.features, 1.0), tuning.weights)
    )
    print(f"\nOn 500 new sentences, BLEU goes from {before:.2f} to {after:.2f}.")
    print("For lists of your own: hopefear tune NBEST --ref REF -o weights.txt")
