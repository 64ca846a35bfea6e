"""Tune generated n-best lists, then try the weights on new ones."""

from argparse import ArgumentParser

from hopefear.cli.options import add_threads


def add_arguments(parser: ArgumentParser) -> None:
    add_threads(parser)


def run(threads: int | None = None) -> None:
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
