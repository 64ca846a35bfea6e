"""The scores of hierarchical rules. As in cdec, logarithms are decimal and probabilities costs."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopefear.models.rules import LINK_BASE
from hopefear.runtime.arrays import Floats, Records, owners_of, starts_of
from hopefear.text.vocabulary import Sentences

_DISCOUNT = 0.75


def score_rules(
    rules: Records,
    lexical: Floats,
    spelt: tuple[Sentences, Sentences, Sentences],
    features: Collection[str],
) -> dict[str, NDArray[Any]]:
    """Return a column for each score, by name."""
    counts = "seen", "source_seen", "sampled"
    seen, source_seen, sampled = (rules[name].astype(np.float32) for name in counts)
    columns: dict[str, NDArray[Any]] = {
        "EgivenFCoherent": np.log10(sampled / seen),
        "SampleCountF": np.log10(1 + sampled),
        "CountEF": np.log10(1 + seen),
        "MaxLexFgivenE": -np.log10(lexical[0]),
        "MaxLexEgivenF": -np.log10(lexical[1]),
        "IsSingletonF": source_seen == 1,
        "IsSingletonFE": seen == 1,
    }
    if "discounted" in features:
        columns["DiscountedEgivenF"] = np.log10(source_seen / (seen - _DISCOUNT))
        columns["CountF"] = np.log10(1 + source_seen)
    if "lexicon" in features:
        columns["SumLexFgivenE"], columns["SumLexEgivenF"] = -np.log10(lexical[2:])
    if "shape" in features:
        gaps = np.add(rules["first_low"] > 0, rules["second_low"] > 0, dtype=np.int64)
        columns["OneGap"], columns["TwoGaps"] = gaps == 1, gaps == 2
        columns["SwappedGaps"] = (gaps == 2) & (rules["second_low"] < rules["first_low"])
    if "unlinked" in features:
        sources, targets, links = spelt
        owners = owners_of(links.starts)
        link_ends = np.divmod(links.words, LINK_BASE)
        for name, side, ends in zip(("UnlinkedF", "UnlinkedE"), (sources, targets), link_ends):
            unlinked = side.words >= 0
            unlinked[side.starts[owners] + ends] = False
            columns[name] = np.diff(starts_of(unlinked)[side.starts])
    return columns
