"""A `Reranker` with a 40 MB ARPA model, answering LibriSpeech's 10-best lists one at a time."""

from collections import defaultdict
from functools import partial
from time import perf_counter, process_time

import numpy as np
from harness import HOPEFEAR, SCRATCH, heading, parser, row, run, unpacked

import hopefear

LM_LINES = 25_000

data = parser(__doc__).parse_args().data
lines = unpacked(data / "kyoto/train.en.xz").read_text().upper().split("\n")[:LM_LINES]
(SCRATCH / "text").write_text("\n".join(lines))
run([*HOPEFEAR, "lm", "text", "--order", 4, "-o", "lm.arpa"])
features, folder = {"lm": SCRATCH / "lm.arpa"}, data / "espnet/dev_other"
options = {"features": features, "threads": 1}
weights = hopefear.tune(folder, folder / "ground_truth/text", add="words", **options).weights

by_id = defaultdict(list)
for record in hopefear.export(folder, fields="score").records:
    by_id[record["id"]].append({"text": record["text"], "score": record["score"]})
lists = list(by_id.values())
expected = hopefear.rerank(folder, weights, **options)

began = perf_counter()
reranker = hopefear.Reranker(weights, **options)
loading = perf_counter() - began


def timed(answer, sample):
    """The milliseconds of each call, and the mean of the processor's."""
    answer(sample[0])
    times, began = [], process_time()
    for candidates, winner in zip(sample, expected):
        before = perf_counter()
        found = answer(candidates)
        times.append(1000 * (perf_counter() - before))
        assert found[0] == winner
    return *np.percentile(times, [50, 99]), 1000 * (process_time() - began) / len(sample)


def of_texts(candidates):
    scores = {"score": [each["score"] for each in candidates]}
    return reranker.rank([each["text"] for each in candidates], features=scores)


print(f"{features['lm'].stat().st_size / 1e6:.0f} MB, loaded in {loading:.2f} s")
heading("Milliseconds a list", "Median", "99th percentile", "CPU, mean")
row("`rank`, of dictionaries", *timed(reranker.rank, lists))
row("`rank`, of texts and scores", *timed(of_texts, lists))
row(
    "`Reranker.rerank`, of dictionaries",
    *timed(lambda x: reranker.rerank([{"candidates": x}]), lists),
)
as_lines = [[f"0 ||| {x['text']} ||| score= {x['score']} ||| 0" for x in own] for own in lists]
row("`Reranker.rerank`, of Moses' lines", *timed(reranker.rerank, as_lines))
once = partial(hopefear.rerank, weights=weights, per_sentence=10, **options)
row("`hopefear.rerank`, which reads the model", *timed(once, lists[:10]))
