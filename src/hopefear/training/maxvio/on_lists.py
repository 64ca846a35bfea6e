"""Max-violation where the weights have no say in the search, as in a model of single words.

The candidates are then fixed lists, and the largest violation is between the best-scoring right
one and the best-scoring wrong one.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.metrics.scores import ERRORS
from hopefear.runtime.arrays import Floats, Int32Array, Ints, Records
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.search.sparse_features import row_of
from hopefear.training.xbleu.table import Rows

# For averaging, `timed` sums the steps, each times the lists before it. `squares` is AdaGrad's.
_WEIGHT = np.dtype([(name, "f8") for name in ("value", "timed", "squares", "step", "pending")])


class Updating(NamedTuple):
    margin: float
    adaptive: bool


class ListPerceptron:
    """Its weights are changes to the dense ones, and then the sparse ones."""

    def __init__(self, steps: Floats, how: Updating) -> None:
        self._weights, self._how, self._visits = np.zeros(len(steps), _WEIGHT), how, 0
        self._weights["step"] = steps

    def learn(self, rows: Rows, numbers: Int32Array, order: Ints) -> int:
        """Visit the lists in this order. Return how many made an update."""
        updates = _learn(rows, numbers, order, self._how, self._visits, self._weights)
        self._visits += len(order)
        return updates

    def averaged(self) -> Floats:
        return np.asarray(self._weights["value"] - self._weights["timed"] / max(self._visits, 1))


@kernel
def _learn(
    rows: Rows,
    numbers: Int32Array,
    order: Ints,
    how: Updating,
    visits: int,
    weights: Annotated[Records, _WEIGHT],
) -> int:
    updates, dense = 0, rows.dense.shape[1]
    for visit in range(len(order)):
        gold = wrong = -1
        gold_score = wrong_score = -np.inf
        for row in range(rows.starts[order[visit]], rows.starts[order[visit] + 1]):
            score = _score(rows, numbers, row, weights)
            if rows.statistics[row, ERRORS] == 0 and score > gold_score:
                gold, gold_score = row, score
            elif rows.statistics[row, ERRORS] > 0 and score > wrong_score:
                wrong, wrong_score = row, score
        if min(gold, wrong) < 0 or gold_score - wrong_score > how.margin:
            continue
        updates += 1
        for column in range(dense):
            weights[column].pending = rows.dense[gold, column] - rows.dense[wrong, column]
            _step(weights, column, how, visits + visit)
        # What the two have in common must cancel before any step is taken.
        for sweep in range(4):
            row = wrong if sweep % 2 else gold
            for part in rows.derivations.words[row_of(rows.derivations, row)]:
                for feature in rows.features.words[row_of(rows.features, part)]:
                    if sweep < 2:
                        weights[dense + numbers[feature]].pending += 1 - 2 * sweep
                    else:
                        _step(weights, dense + numbers[feature], how, visits + visit)
    return updates


@inlined
def _score(rows: Rows, numbers: Int32Array, row: int, weights: Records) -> float:
    total, dense = float(rows.scores[row]), rows.dense.shape[1]
    for column in range(dense):
        total += rows.dense[row, column] * weights[column].value
    for part in rows.derivations.words[row_of(rows.derivations, row)]:
        for feature in rows.features.words[row_of(rows.features, part)]:
            total += weights[np.uint64(dense + as_int(numbers[np.uint64(feature)]))].value
    return total


@inlined
def _step(weights: Records, number: int, how: Updating, visits: int) -> None:
    weight = weights[number]
    amount, weight.pending = weight.pending, 0.0
    weight.squares += amount * amount
    step = weight.step * amount / (np.sqrt(1 + weight.squares) if how.adaptive else 1.0)
    weight.value += step
    weight.timed += visits * step
