"""Tokens for a bilingual language model (Niehues et al. 2011): a target word with its sources."""

import numpy as np

from hopefear.runtime.arrays import Hashes, Int32Array, Ints, owners_of
from hopefear.runtime.hashing import EMPTY_HASH, add_number
from hopefear.runtime.kernel import kernel
from hopefear.text.vocabulary import Sentences


def bilingual_tokens(
    sources: Sentences, targets: Sentences, link_starts: Ints, ends: tuple[Int32Array, Int32Array]
) -> Hashes:
    """Return a key per target word. `ends` are the links' places in their sentences or phrases."""
    keys = np.empty(len(targets.words), np.uint64)
    owners = owners_of(link_starts)
    words = sources.words[sources.starts[owners] + ends[0]]
    _mix(targets.words, targets.starts[owners] + ends[1], words, keys)
    return keys


@kernel
def _mix(targets: Int32Array, places: Ints, sources: Int32Array, keys: Hashes) -> None:
    for at in range(len(keys)):
        keys[at] = add_number(EMPTY_HASH, targets[at])
    for link in range(len(places)):
        # A sum, so that the order of the links does not matter.
        keys[places[link]] += add_number(add_number(EMPTY_HASH, -1), sources[link])
