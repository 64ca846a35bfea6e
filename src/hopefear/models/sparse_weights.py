"""Weights for millions of features, found by the hash of a feature's name.

A name is its template and then its atoms, between bars: `f1.en|der|the`. So names say which
templates are in use, and any weights file works with any model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple, Self

import numpy as np

from hopefear.errors import InputError
from hopefear.models.sparse_templates import (
    FAMILIES,
    MAX_TEMPLATES,
    Templates,
    family_of,
    is_template,
)
from hopefear.runtime.arrays import Bytes, Floats, Hashes, Int32Array, Ints, Records, starts_of
from hopefear.runtime.hashing import EMPTY_HASH, add_symbol, combine, find_slot, number_distinct
from hopefear.runtime.kernel import kernel
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Spellings, Vocabulary

BAR = ord("|")
SLOT = np.dtype([("key", "u8"), ("weight", "f4"), ("number", "i4")])
NO_CLASS = -1
_SLOTS_PER_FEATURE = 2


def is_sparse(name: str) -> bool:
    template, *atoms = name.split("|")
    return len(atoms) == template.count(".") + 1 and is_template(template)


class WordClasses(NamedTuple):
    """The class of each word of a model's two vocabularies, or NO_CLASS."""

    source: Int32Array
    target: Int32Array

    def moved(self, old: Sequence[Vocabulary], new: Sequence[Vocabulary]) -> "WordClasses":
        """The same classes, for another pair of vocabularies."""
        padded = (np.append(classes, np.int32(NO_CLASS)) for classes in self)
        return WordClasses(*(x[had.find(has.texts)] for x, had, has in zip(padded, old, new)))


class Wording(NamedTuple):
    """One side's words, as features name them."""

    spellings: Spellings
    classes: Int32Array  # empty if the model has none


class SparseFeatures(NamedTuple):
    """All that kernels need to find features and their weights."""

    slots: Annotated[Records, SLOT]
    templates: Templates
    source: Wording
    target: Wording


class SparseTable(NamedTuple):
    slots: Records
    labels: Bytes  # the templates' names
    label_starts: Ints

    @classmethod
    def of(cls, templates: Sequence[str], slots: Records) -> "SparseTable":
        if len(templates) > MAX_TEMPLATES:
            raise InputError(f"{len(templates):,} templates are above the limit of {MAX_TEMPLATES}")
        labels = Texts.of(templates)
        return cls(slots, labels.array, starts_of(labels.sizes))

    @property
    def template_names(self) -> list[str]:
        return list(Texts.between(self.labels.tobytes(), self.label_starts))


@lru_cache(16)
def compiled_templates(*names: str) -> Templates:
    return Templates.of(names, keys_of(Texts.of(names)).tolist() if names else ())


@dataclass(frozen=True)
class SparseWeights:
    table: SparseTable
    name_data: Bytes  # in order of their slots' numbers
    name_starts: Ints

    @classmethod
    def of(cls, names: Texts, values: Floats, templates: Sequence[str] = ()) -> Self:
        """Of two equal names the first counts. `templates` are used even if no name has them."""
        keys = keys_of(names)
        firsts = number_distinct(keys)[1]
        names = names.take(firsts).compacted()
        slots = np.zeros(_SLOTS_PER_FEATURE * len(firsts) + 1, SLOT)
        fill_slots(keys[firsts], values[firsts], slots)
        used = list(dict.fromkeys([*templates, *templates_of(names)[1]]))
        return cls(SparseTable.of(used, slots), names.array, starts_of(names.sizes))

    @property
    def names(self) -> Texts:
        starts = np.array(self.name_starts)
        return Texts.between(self.name_data.tobytes(), starts)

    @cached_property
    def values(self) -> Floats:
        slots, values = self.table.slots, np.zeros(len(self))
        filled = slots[slots["key"] != 0]
        values[filled["number"]] = filled["weight"]
        return values

    def weighted(self, dense: Mapping[str, float]) -> Floats:
        """Each value times the dense weight of its family."""
        numbers, templates = templates_of(self.names)
        scales = np.array([dense.get(FAMILIES[family_of(x)], 1.0) for x in templates])
        return np.asarray(scales[numbers] * self.values)

    def __len__(self) -> int:
        return len(self.name_starts) - 1


def templates_of(names: Texts) -> tuple[Ints, list[str]]:
    """The distinct templates of some features, and which each has."""
    bars = np.flatnonzero(names.array == BAR)
    return Texts(names.data, names.starts, bars[bars.searchsorted(names.starts)]).distinct()


def with_weights(
    stored: SparseWeights | None, weights: Mapping[str, float], templates: Sequence[str] = ()
) -> SparseWeights | None:
    """Return a model's sparse weights, overridden by the sparse ones among `weights`."""
    given = {name: value for name, value in weights.items() if "|" in name and is_sparse(name)}
    if not given and not templates:
        return stored
    names, values = [Texts.of(given)], [np.array(list(given.values()), np.float64)]
    if stored is not None:
        names, values = [*names, stored.names], [*values, stored.values]
        templates = [*stored.table.template_names, *templates]
    return SparseWeights.of(Texts.joined(names), np.concatenate(values), templates)


def keys_of(names: Texts) -> Hashes:
    keys = np.empty(len(names), np.uint64)
    _hash_names(names.array, names.starts, names.ends, keys)
    return keys


@kernel
def _hash_names(data: Bytes, starts: Ints, ends: Ints, keys: Hashes) -> None:
    for row in range(len(keys)):
        key = atom = EMPTY_HASH
        for byte in data[starts[row] : ends[row]]:
            if byte == BAR:
                key, atom = combine(key, atom), EMPTY_HASH
            else:
                atom = add_symbol(atom, byte)
        keys[row] = combine(key, atom)


@kernel
def fill_slots(keys: Hashes, values: Floats, slots: Annotated[Records, SLOT]) -> None:
    for number in range(len(keys)):
        slot = slots[find_slot(slots, keys[number])]
        slot.key, slot.weight, slot.number = keys[number], values[number], number
