"""Judging what systems wrote: agreement between n-best lists, BLEU and significance."""

from statistics import mean, stdev

import numpy as np
from harness import heading, row

import hopefear
from hopefear.metrics.metric import Metric
from hopefear.metrics.significance import bootstrap_totals
from hopefear.options.scoring import ScoringOptions
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts


def listed(text):
    """Each line of an n-best list: its id and text, its features by name, and its total."""
    for line in text.splitlines():
        key, words, field, total = map(str.strip, line.split("|||")[:4])
        features, label = {}, None
        for token in field.replace("=", "= ").split():
            if token.endswith("="):
                label, place = token[:-1], 0
            else:
                features[label, place], place = float(token), place + 1
        yield (int(key), words), features, float(total)


def agreement(ours, theirs):
    """Compare lists. A derivation is shared if we have its text at its score."""
    own, best = {}, [{}, {}]
    for key, features, total in listed(ours):
        own.setdefault(key, []).append((total, features))
        best[0].setdefault(key[0], total)
    differences = []
    for key, features, total in listed(theirs):
        best[1].setdefault(key[0], total)
        alike = [
            x for score, x in own.get(key, ()) if abs(score - total) < 1e-5 * abs(total) + 1e-4
        ]
        gaps = [max(abs(x.get(name, 0) - value) for name, value in features.items()) for x in alike]
        differences += sorted(gaps)[:1]
    shared = sum(each < 1e-3 for each in differences)
    heading(
        "Mean model score", "The peer's", "Same text and score", "Of those, features within 1e-3"
    )
    row(*(f"{mean(each.values()):.4f}" for each in best), f"{len(differences):,}", f"{shared:,}")


def share_not_below(ours, theirs, references, tokenize="none"):
    """The paired bootstrap's share of samples in which our runs, pooled, are not below theirs."""
    sets = [Texts.of_lines(path.read_bytes()) for path in references]
    metric = Metric.of(ScoringOptions(tokenize=tokenize), sets[0], sets)
    starts = np.arange(len(sets[0]) + 1)
    pooled = [
        sum(metric.statistics(Texts.of(lines), starts, Workers()) for lines in runs)
        for runs in (ours, theirs)
    ]
    return paired_bootstrap(metric.scorer, *pooled)


def paired_bootstrap(scorer, ours, theirs):
    totals = bootstrap_totals(np.hstack([ours, theirs]), 10_000, 0, Workers())
    one, other = (scorer.gains(half) for half in np.hsplit(totals, 2))
    return float((one >= other).mean())


def translated(model, source, weights=None, threads=None):
    translator = hopefear.load(model, weights=weights, threads=threads)
    return [each.text for each in translator.translate(source.read_text().splitlines())]


def bleu(lines, references):
    return hopefear.score(lines, references, tokenize="none").score


def spread(scores):
    return f"{mean(scores):.2f}" + (f" ± {stdev(scores):.2f}" if len(scores) > 1 else "")
