"""A corpus with masks for its protected spans, and links that tie each mask to its partner."""

from functools import partial

import numpy as np

from hopefear.models.alignment.links import Links
from hopefear.runtime.arrays import Flags, Ints, owners_of
from hopefear.runtime.parallel import Workers
from hopefear.text.preparation.notation import mask_in
from hopefear.text.protection.masking import Masker
from hopefear.text.protection.matching import mask_pair
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus

_PAIRS_PER_SHARD = 5000


def masked_sides(
    masker: Masker, source: Texts, target: Texts, workers: Workers
) -> tuple[Texts, Texts]:
    shards = list(zip(source.cut(_PAIRS_PER_SHARD), target.cut(_PAIRS_PER_SHARD)))
    parts = workers.map_in_processes(partial(_masked_in_turn, masker), shards, "protecting spans")
    both = Texts.joined(parts)
    return both.take(slice(0, None, 2)).compacted(), both.take(slice(1, None, 2)).compacted()


def _masked_in_turn(masker: Masker, shard: tuple[Texts, Texts]) -> Texts:
    pairs = (mask_pair(masker, *pair) for pair in zip(*shard))
    return Texts.of(text for masked, translation in pairs for text in (masked.text, translation))


def with_masks_linked(links: Links, source: Corpus, target: Corpus) -> Links:
    """Link each mask to its partner alone. Every rule then writes the masks that it reads."""
    (is_source_mask, ours), (is_target_mask, theirs) = map(_masks, (source, target))
    if not len(ours):
        return links
    source_starts, target_starts = source.sentences.starts, target.sentences.starts
    pairs, mask_pairs = links.pairs, owners_of(source_starts)[ours]
    kept = ~is_source_mask[source_starts[pairs] + links.sources]
    kept &= ~is_target_mask[target_starts[pairs] + links.targets]
    sources = np.append(links.sources[kept], ours - source_starts[mask_pairs])
    targets = np.append(links.targets[kept], theirs - target_starts[mask_pairs])
    pairs = np.append(pairs[kept], mask_pairs)
    return Links.of(len(links), pairs, sources.astype(np.int32), targets.astype(np.int32))


def _masks(side: Corpus) -> tuple[Flags, Ints]:
    """Flag the masks, and list them by sentence, then by class, then in order."""
    codes = np.array([ord(mask_in(word) or "\0") for word in side.vocabulary], np.int32)
    codes = codes[side.sentences.words]
    (places,) = codes.nonzero()
    sentences = side.sentences.starts.searchsorted(places, "right")
    return codes > 0, places[np.lexsort((codes[places], sentences))]
