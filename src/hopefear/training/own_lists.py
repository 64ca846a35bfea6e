"""N-best lists from our own decoders, with no file in between."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hopefear.arrays import Floats, Ints, owners_of, starts_of
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.features import Features
from hopefear.nbest.weights import Weights
from hopefear.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.search.source import Sources
from hopefear.search.translations import Translations
from hopefear.text.store import Texts
from hopefear.training.work_folder import remembered


def own_lists(
    decoding: Decoding,
    weights: Weights,
    shards: Sequence[Sources],
    size: int,
    workers: Workers,
    keep: Path | None,
) -> Candidates:
    layout = decoding.model.layout
    # With the beam given, lists are not widened, so each opens with what `translate` would write.
    search = replace(decoding.search, beam=decoding.search.width, mbr=False)
    decoding = replace(decoding, weights=layout.vector(weights), search=search)

    def decode() -> list[np.ndarray]:
        parts = workers.map(partial(_of_shard, decoding, size), shards, "decoding")
        sizes, own_texts, features, totals = zip(*parts)
        texts = Texts.joined(own_texts)
        return [
            *map(np.concatenate, (sizes, features, totals)),
            texts.array,
            texts.starts,
            texts.ends,
        ]

    sizes, features, totals, data, *spans = remembered(keep, decode)
    starts = starts_of(sizes)
    table, sentences = features.T, owners_of(starts)
    listed = np.array(
        [x.kind != "unknown" or x.name not in weights.frozen for x in layout.features]
    )
    # A fixed penalty for unknown words is a constraint. What it rules out is no candidate.
    penalties = decoding.weights[~listed] @ table[~listed]
    (rows,) = (penalties == penalties[starts[sentences]]).nonzero()
    names = [name for name, kept in zip(layout.names, listed) if kept]
    return Candidates(
        "the model",
        list(map(str, range(len(starts) - 1))),
        sentences[rows],
        Texts(data.tobytes(), *spans).take(rows),
        Features.of_columns(names, table[listed][:, rows]),
        totals[rows],
    )


def _of_shard(
    decoding: Decoding, size: int, sources: Sources
) -> tuple[Ints, Texts, Floats, Floats]:
    found = Translations.of(decoding, sources, size, distinct=True, traced=False)
    return np.diff(found.starts), found.texts, found.features, found.scores
