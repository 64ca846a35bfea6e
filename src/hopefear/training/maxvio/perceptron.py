"""The weights of an averaged perceptron, in arrays that grow as features first fire."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from hopefear.models.model import Model
from hopefear.models.sparse_templates import FAMILIES
from hopefear.models.sparse_weights import SLOT, SparseTable, SparseWeights, fill_slots
from hopefear.options.training import MaxViolationOptions
from hopefear.runtime.arrays import Floats, Hashes, Ints, Records, starts_of
from hopefear.runtime.hashing import find_slot
from hopefear.runtime.kernel import kernel
from hopefear.search.decoding import Decoding
from hopefear.text.store import Texts
from hopefear.training.maxvio.updates import WeightUpdate

# Columns: the weight; for averaging, the sum of its steps, each times the updates before it; for
# AdaGrad, the sum of its squared updates; and in how many updates of the first epoch it was.
_WEIGHT, _TIMED_STEPS, _SQUARES, _SEEN, _COLUMNS = range(5)
_FIRST_CAPACITY = 1 << 12


class AveragedPerceptron:
    """Rows of `values` are the model's features, and then the sparse ones in order of arrival."""

    def __init__(self, model: Model, settings: MaxViolationOptions) -> None:
        """`model` has the templates, and weights to start from."""
        self._model, self._settings, layout = model, settings, model.layout
        start = layout.vector(model.weights)
        self._dense = len(layout.features)
        start /= layout.size(start) or 1.0
        start[np.isin(layout.names, FAMILIES)] = 1
        self._units = np.array([each.spread or 1.0 for each in layout.features])
        frozen = np.isin(layout.names, [*model.weights.frozen, *FAMILIES])
        self._dense_steps = settings.dense_step * ~frozen / self._units
        assert model.sparse is not None
        self._templates = model.sparse.table.template_names
        self._empty_table = SparseTable.of(self._templates, np.zeros(1, SLOT))
        values, none = np.zeros((self._dense, _COLUMNS)), Texts.of([])
        values[:, _WEIGHT] = start
        no_keys = np.empty(0, np.uint64)
        self.restore([np.zeros(1, np.int64), values, no_keys, none.array, none.sizes])

    def stored(self) -> list[np.ndarray]:
        names = self._all_names()
        used = self._values[: self._dense + self.features], self._keys[: self.features]
        return [np.array([self._steps]), *used, names.array, names.sizes]

    def restore(self, arrays: Sequence[np.ndarray]) -> None:
        steps, values, self._keys, data, sizes = arrays
        # Format 1 counted nothing, and all its features were in use.
        self._values = np.pad(
            values, ((0, 0), (0, _COLUMNS - values.shape[1])), constant_values=np.inf
        )
        bounds = starts_of(sizes)
        self._names = [Texts.between(data.tobytes(), bounds)]
        self._steps, self.features = int(steps[0]), len(self._keys)
        self._grow(0)

    def decoding(self, model: Model, base: Decoding) -> Decoding:
        """A model with the present weights, which are valid until the next update."""
        sparse = SparseWeights(self._table, np.empty(0, np.uint8), np.zeros(1, np.int64))
        weights = self._values[: self._dense, _WEIGHT].copy()
        return replace(base, model=model.with_sparse(sparse), weights=weights)

    def update(self, update: WeightUpdate) -> None:
        if self.features + len(update.keys) > len(self._keys):
            self._grow(len(update.keys))
        numbers = np.empty(len(update.keys), np.int64)
        places = np.empty_like(numbers)
        count = _number_keys(self._table.slots, update.keys, self.features, places, numbers)
        (new,) = (numbers >= self.features).nonzero()
        self._keys[self.features : count], self.features = update.keys[new], count
        self._names.append(update.names.take(new).compacted())
        layout = self._model.layout
        dense = update.raw[layout.columns] * layout.scales / self._units
        self._step(np.arange(self._dense), dense, self._dense_steps)
        rows = self._dense + numbers
        self._values[rows, _SEEN] += update.is_new
        is_common = self._values[rows, _SEEN] >= self._settings.min_count
        sparse = self._step(rows, update.amounts * is_common, self._settings.step)
        self._table.slots["weight"][places] = sparse
        self._steps += 1

    def averaged(self) -> Model:
        values = self._values[: self._dense + self.features]
        mean = values[:, _WEIGHT] - values[:, _TIMED_STEPS] / max(self._steps, 1)
        dense, sparse = np.split(mean, [self._dense])
        names = self._all_names().take(sparse.nonzero()[0])
        table = SparseWeights.of(names, sparse[sparse != 0], self._templates)
        weights = self._model.weights.updated(dict(zip(self._model.layout.names, dense.tolist())))
        return replace(self._model, sparse=table, weights=weights)

    def _step(self, rows: Ints, amounts: Floats, step: Floats | float) -> Floats:
        values = self._values.take(rows, axis=0)
        values[:, _SQUARES] += amounts * amounts
        # Adding 1 keeps a tiny first update from making a full step.
        damping = np.sqrt(1 + values[:, _SQUARES]) if self._settings.adaptive else 1
        steps = step * amounts / damping
        values[:, _WEIGHT] += steps
        values[:, _TIMED_STEPS] += self._steps * steps
        self._values[rows] = values
        return values[:, _WEIGHT]

    def _grow(self, more: int) -> None:
        spare = max(2 * (self.features + more), _FIRST_CAPACITY) - self.features
        self._values = np.pad(self._values[: self._dense + self.features], ((0, spare), (0, 0)))
        self._keys = np.pad(self._keys[: self.features], (0, spare))
        self._table = self._empty_table._replace(slots=np.zeros(3 * len(self._keys) // 2, SLOT))
        weights = self._values[self._dense :, _WEIGHT].copy()
        fill_slots(self._keys[: self.features], weights, self._table.slots)

    def _all_names(self) -> Texts:
        self._names = [Texts.joined(self._names)]
        return self._names[0]


@kernel
def _number_keys(
    slots: Annotated[Records, SLOT], keys: Hashes, count: int, places: Ints, numbers: Ints
) -> int:
    for at in range(len(keys)):
        places[at] = find_slot(slots, keys[at])
        slot = slots[places[at]]
        if not slot.key:
            slot.key, slot.number, count = keys[at], count, count + 1
        numbers[at] = slot.number
    return count
