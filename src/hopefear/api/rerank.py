"""`rerank`: each sentence's best candidate under given weights."""

from dataclasses import replace
from typing import Any

from hopefear.api.nbest_inputs import Nbest, load_candidates, make_lists
from hopefear.api.options import check_all_taken, take
from hopefear.api.settings import check_required, take_reading
from hopefear.api.surroundings import its_encoding, within
from hopefear.errors import InputError, listed, warn
from hopefear.files.lines import is_path
from hopefear.lists.listing import Listing
from hopefear.lists.lists import best_rows
from hopefear.lists.missing import absent_scores
from hopefear.lists.weight_files import WeightsLike, load_weights
from hopefear.lists.weights import check_weights_fit, match_names, unused_weights
from hopefear.runtime.parallel import Workers


@within(its_encoding)
def rerank(nbest: Nbest, weights: WeightsLike, **options: Any) -> Listing:
    """Choose each sentence's highest-scoring candidate; of equals, the earliest.

    The result is a list of texts in sentence order, with `ids` and `records`.

    Args:
        nbest: The candidates, as for `tune`.
        weights: A path, a mapping from names to weights, or an array in feature order.
        options: `features`, further scores by name, each a path or an array; `format`, `id`,
            `text`, `fields`, `per_sentence`, `missing`, `zero_if_absent` and `add`, which by
            default are those that the weights were tuned with; `threads` and `progress`.
    """
    loaded = load_weights(weights)
    reading = replace(take_reading(options, loaded), reranks=True)
    workers = take(Workers, options)
    check_all_taken(options)
    is_one_file = is_path(nbest) or (isinstance(nbest, list) and len(nbest) == 1)
    needs_every_row = reading.add or reading.per_sentence or reading.lenient
    if is_one_file and not needs_every_row and reading.features is None:
        reading = replace(reading, winners_under=loaded)
    # Repeats cannot change a winner, and finding them pays only if features are to be derived.
    lists = make_lists(
        load_candidates(nbest, reading, workers), reading, workers, bool(reading.add)
    )
    loaded, features = match_names(loaded, lists.features)
    check_required(loaded, features.names, lists.source)
    if "requires" not in loaded.settings:
        check_weights_fit(loaded, features, lists.source)
        if not reading.lenient and (absent := absent_scores(loaded, features, lists, reading)):
            raise InputError(
                f"{lists.source} has no feature {listed(absent)}, which {loaded.source} weighs; "
                f"give it as --feature {absent[0]}=FILE, or pass --missing worst to rank without it"
            )
    if len(features.dense) == len(features.names) and (unused := unused_weights(loaded, features)):
        warn(f"the weight of {listed(unused)} is unused: {lists.source} has no such feature")
    rows = best_rows(features.scores(loaded.vector(features.names)), lists.starts)

    def details() -> list[dict[str, Any]]:
        ranks = (lists.pooled.ranks[lists.origins[rows]] + 1).tolist()
        return [{"rank": rank} | own for rank, own in zip(ranks, lists.records(rows))]

    has_line_numbers = not lists.pooled.are_records
    return Listing(lists.texts.take(rows), lists.ids, details, has_line_numbers, reading.output)
