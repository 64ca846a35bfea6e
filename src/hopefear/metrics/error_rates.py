"""WER, CER, PER and SER, each counted against the nearest reference."""

from functools import partial
from itertools import pairwise

import numpy as np

from hopefear.metrics.batch import Batch, columns
from hopefear.metrics.networks import Networks, align
from hopefear.metrics.ngrams import clipped_matches
from hopefear.metrics.scores import CHANCES, ERRORS, REFERENCE_LENGTH
from hopefear.runtime.arrays import Floats, Int32Array, Ints, longest_row
from hopefear.runtime.hashing import number_distinct


def edit_statistics(batch: Batch, substitutions: bool = False) -> Int32Array:
    """With `substitutions`, a last column has the fewest that the fewest errors allow."""
    if batch.networks:
        aligned = batch.of_best_reference(partial(_as_sclite, *batch.networks), _nearness)
        return aligned if substitutions else columns(aligned[:, :-1])
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    hypotheses, references = _as_strings(batch)

    def against(batch: Batch, reference: int) -> Int32Array:
        paired = [references[row] for row in batch.reference_rows[reference, batch.sentences]]
        distances = partial(cpdist, hypotheses, paired, scorer=Levenshtein.distance, dtype=np.int64)
        if not substitutions:
            return _statistics(batch, reference, distances())
        # A substitution costs slightly more than other edits, so the remainder counts them.
        unit = longest_row(batch.references.starts) + 1
        weighted = distances(scorer_kwargs={"weights": (unit, unit, unit + 1)})
        errors, swaps = np.divmod(weighted, unit)
        return columns(_statistics(batch, reference, errors), swaps)

    return batch.of_best_reference(against, _nearness)


def _as_sclite(
    hypotheses: Networks, references: Networks, batch: Batch, reference: int
) -> Int32Array:
    rows = batch.reference_rows[reference, batch.sentences]
    correct, substitutions, deletions, insertions = align(hypotheses, references, rows).T
    written, wanted = correct + substitutions + insertions, correct + substitutions + deletions
    return columns(written, wanted, substitutions + deletions + insertions, wanted, substitutions)


def position_independent_statistics(batch: Batch) -> Int32Array:
    def against(batch: Batch, reference: int) -> Int32Array:
        matches = clipped_matches(batch, batch.reference_rows[[reference]], 1)[:, 0]
        longer = np.maximum(batch.hypotheses.lengths, batch.reference_lengths[reference])
        return _statistics(batch, reference, longer - matches)

    return batch.of_best_reference(against, _nearness)


def sentence_error_statistics(batch: Batch) -> Int32Array:
    statistics = edit_statistics(batch)
    statistics[:, ERRORS] = statistics[:, ERRORS] > 0
    statistics[:, CHANCES] = 1
    return statistics


def _statistics(batch: Batch, reference: int, errors: Ints) -> Int32Array:
    wanted = batch.reference_lengths[reference]
    return columns(batch.hypotheses.lengths, wanted, errors, wanted)


def _nearness(statistics: Int32Array) -> Floats:
    """Fewest errors, then the longest reference, so that the references' order is immaterial."""
    return statistics[:, REFERENCE_LENGTH] / 2**31 - statistics[:, ERRORS]


def _as_strings(batch: Batch) -> tuple[list[str], list[str]]:
    """Spell each text with one character per token, the form that RapidFuzz reads fastest."""
    numbers, _ = number_distinct(np.concatenate([batch.references.keys, batch.hypotheses.keys]))
    split = len(batch.references.keys)
    # Tokens that no reference has can share a character.
    numbers = np.minimum(numbers, numbers[:split].max(initial=0) + 1)
    spelt = numbers.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    hypotheses, references = (
        [spelt[start:end] for start, end in pairwise(starts.tolist())]
        for starts in (batch.hypotheses.starts + split, batch.references.starts)
    )
    return hypotheses, references
