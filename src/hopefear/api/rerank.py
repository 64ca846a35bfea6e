"""`rerank`: each sentence's best candidate under given weights."""

from collections.abc import Iterable, Sequence
from typing import Any

from hopefear.api.nbest_inputs import Nbest, WeightsLike, load_lists, load_weights
from hopefear.errors import listed, warn
from hopefear.nbest.lists import best_rows
from hopefear.nbest.weights import check_weights_fit, match_names, unused_weights
from hopefear.parallel import Workers


class Reranked(list[str]):
    """The winning texts in sentence order, with their sentences' `ids`."""

    def __init__(self, texts: Iterable[str], ids: Sequence[str]) -> None:
        super().__init__(texts)
        self.ids = list(ids)


def rerank(
    nbest: Nbest,
    weights: WeightsLike,
    *,
    features: Any = None,
    format: str | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Reranked:
    """Choose each sentence's highest-scoring candidate; of equals, the earliest.

    Args:
        nbest: The candidates, with `features` and `format`, as for `tune`.
        weights: A path, a mapping from names to weights, or an array in feature order.
        threads: By default, every core.
        progress: Show long work on stderr.
    """
    loaded = load_weights(weights)
    lists = load_lists(nbest, features, format, Workers(threads, progress))
    loaded, named = match_names(loaded, lists.features)
    check_weights_fit(loaded, named, lists.source)
    unused = unused_weights(loaded, named)
    if unused and len(named.dense) == len(named.names):
        warn(f"{lists.source} has no feature {listed(unused)}, which {loaded.source} weights")
    scores = named.scores(loaded.vector(named.names))
    return Reranked(lists.texts.take(best_rows(scores, lists.starts)), lists.ids)
