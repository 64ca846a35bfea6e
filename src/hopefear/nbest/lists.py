"""N-best lists: candidates from one or more files, grouped by sentence, without duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from hopefear.arrays import Floats, Ints, starts_of
from hopefear.errors import InputError, counted, listed
from hopefear.hashing import number_distinct
from hopefear.kernel import kernel
from hopefear.nbest.candidates import Candidates, sentence_order, stack_candidates
from hopefear.nbest.features import Features
from hopefear.nbest.names import by_label
from hopefear.text.store import Texts


@dataclass(frozen=True)
class NbestLists:
    source: str
    ids: Sequence[str]
    starts: Ints  # sentence s owns rows starts[s]:starts[s + 1], never empty
    texts: Texts
    features: Features
    totals: Floats  # the first file's own scores, NaN elsewhere
    duplicates: int


def pool_lists(files: Sequence[Candidates]) -> NbestLists:
    """Pool rounds over the same sentences. Within a sentence, candidates keep their order."""
    for one, other in permutations(files, 2):
        _check_agreement(one, other)
    # Each round was ranked by other weights, so only the first one's totals are comparable.
    later = [replace(file, totals=np.full_like(file.totals, np.nan)) for file in files[1:]]
    pooled = stack_candidates(listed((file.source for file in files), 3), [files[0], *later])
    order = sentence_order(pooled.ids)
    sentences = np.argsort(order)[pooled.sentences]
    keys = pooled.texts.hashes() + sentences.astype(np.uint64)
    pooled.features.mix_into(keys)
    _, rows = number_distinct(keys)
    rows = rows[np.argsort(sentences[rows], kind="stable")]
    return NbestLists(
        pooled.source,
        [pooled.ids[index] for index in order],
        starts_of(np.bincount(sentences[rows])),
        pooled.texts.take(rows),
        pooled.features.take(rows),
        pooled.totals[rows],
        duplicates=len(keys) - len(rows),
    )


def _check_agreement(one: Candidates, other: Candidates) -> None:
    remedy = "files that are pooled must be rounds over the same sentences and features"
    known = set(other.ids)
    if missing := [key for key in one.ids if key not in known]:
        raise InputError(f"{other.source} lacks id {listed(missing)} of {one.source}; {remedy}")
    known = set(other.features.names)
    for label, names in by_label(one.features.dense_names).items():
        if not known.issuperset(names):
            theirs = len(by_label(other.features.names).get(label, ()))
            raise InputError(
                f"{one.source} has {counted(len(names), 'value')} of feature {label} but "
                f"{other.source} has {theirs or 'none'}; {remedy}"
            )


def best_rows(scores: Floats, starts: Ints) -> Ints:
    """Return each sentence's highest-scoring row."""
    best = np.empty(len(starts) - 1, np.int64)
    _best_rows(scores, starts, best)
    return best


@kernel
def _best_rows(scores: Floats, starts: Ints, best: Ints) -> None:
    for sentence in range(len(best)):
        own = scores[starts[sentence] : starts[sentence + 1]]
        winner, highest = 0, own[0]
        for row in range(len(own)):
            # Strict, so ties keep the decoder's order.
            if own[row] > highest:
                winner, highest = row, own[row]
        best[sentence] = starts[sentence] + winner
