"""A probability for each candidate, from its model score."""

import numpy as np

from hopefear.runtime.arrays import Floats, Ints
from hopefear.runtime.kernel import kernel

# Lower exponents change no sum, and would make slow subnormal numbers.
_LOWEST = -200.0


def softmax(scores: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """Return the probabilities within each list, and the log of each list's normaliser."""
    probabilities = np.empty(len(scores))
    highest = np.maximum.reduceat(scores, starts[:-1])
    _shift(scores, starts, highest, probabilities)
    # NumPy's exponential is vectorised, and Numba's is not.
    np.exp(probabilities, out=probabilities)
    sums = np.add.reduceat(probabilities, starts[:-1])
    _divide(probabilities, starts, sums)
    return probabilities, highest + np.log(sums)


@kernel
def _shift(scores: Floats, starts: Ints, highest: Floats, shifted: Floats) -> None:
    for sentence in range(len(highest)):
        first, end = starts[sentence], starts[sentence + 1]
        list_scores, out = scores[first:end], shifted[first:]
        top = highest[sentence]
        for row in range(len(list_scores)):
            out[row] = max(list_scores[row] - top, _LOWEST)


@kernel
def _divide(values: Floats, starts: Ints, sums: Floats) -> None:
    for sentence in range(len(sums)):
        list_values = values[starts[sentence] : starts[sentence + 1]]
        share = 1 / sums[sentence]
        for row in range(len(list_values)):
            list_values[row] *= share
