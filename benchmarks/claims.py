"""How often `auto` claims a gain in seeded trials, on noise and with 2 points planted."""

import warnings
from functools import partial

import numpy as np
from harness import heading, parser, row

import hopefear

SIZE, WIDTH = 10, 5

options = parser(__doc__)
options.add_argument("--trials", type=int, default=200)
TRIALS = options.parse_args().trials
warnings.simplefilter("ignore", hopefear.InputWarning)


def marked(seed, sentences, planted=0):
    """The start ranks by noise. A planted feature marks the best candidate of enough lists."""
    lists = hopefear.generate_lists(sentences, SIZE, seed)
    random = np.random.default_rng([seed, 1])
    features = random.normal(size=(sentences, SIZE, WIDTH))
    start = np.eye(WIDTH)[1]
    if planted:
        settings = {"features": features, "method": "mert", "restarts": 0}
        pool = hopefear.tune(lists.candidates, lists.references, **settings).pool
        rows, before = pool.choose(start), pool.score(start)
        best, features[..., 0] = pool.oracle([rows]), 0
        for sentence in random.permutation(sentences):
            if pool.scorer.gain(pool.totals(rows)) >= before + planted:
                break
            rows[sentence] = best[sentence]
            features[sentence, best[sentence] % SIZE, 0] = 1
    return hopefear.tune(
        lists.candidates, lists.references, features=features, init=start, seed=seed
    )


def diffuse(seed, sentences, planted=0):
    """A mean gain with a deviation of 10 between candidates, and one weak feature throughout."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(sentences, SIZE, WIDTH))
    # The highest of ten normal draws averages 1.539.
    gains = 40 + planted / 1.539 * features[..., 0] + 10 * random.normal(size=(sentences, SIZE))
    return hopefear.tune(hopefear.Pool.from_arrays(features, gains), seed=seed)


def labelled(seed, sentences, copies=1, speakers=0, width=WIDTH):
    """Right and wrong answers. Each speaker's labels follow a direction of their own."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(sentences, SIZE, width))
    merits = random.normal(size=(sentences, SIZE))
    if speakers:
        directions = random.normal(size=(speakers, width))[np.arange(sentences) % speakers]
        merits += np.einsum("scf,sf->sc", features, directions)
    records = [
        {"id": f"q{at}-{copy}", "text": f"{at} {rank}", "right": bool(merits[at, rank] > 0)}
        | {f"f{column}": value for column, value in enumerate(features[at, rank].tolist())}
        | ({"speaker": f"s{at % speakers}"} if speakers else {})
        for copy, at, rank in np.ndindex(copies, sentences, SIZE)
    ]
    return hopefear.tune(records, gain="right", seed=seed)


def claims(design):
    return sum(bool(design(seed).significant) for seed in range(TRIALS))


heading("Noise", f"Claims in {TRIALS} trials")
row("60 questions, each twice", claims(partial(labelled, sentences=60, copies=2)))
for speakers in (10, 30, 6):
    design = partial(labelled, sentences=300, speakers=speakers)
    counts = (claims(partial(design, width=width)) for width in (1, 5, 20))
    row(f"{speakers} speakers: 1, 5 and 20 features", ", ".join(map(str, counts)))
for sentences in (5, 8, 10, 30, 300):
    counts = (claims(partial(x, sentences=sentences)) for x in (marked, diffuse, labelled))
    row(f"{sentences} sentences: BLEU, a mean gain, labels", ", ".join(map(str, counts)))

heading("2 points planted", "300 sentences", "1,000 sentences")
for name, design in (("marked candidates, BLEU", marked), ("one weak feature, mean gain", diffuse)):
    row(name, *(claims(partial(design, sentences=x, planted=2)) for x in (300, 1000)))
