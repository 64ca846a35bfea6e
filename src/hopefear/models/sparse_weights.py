"""Weights for millions of features, found by the hash of a feature's name.

A name is its template and then its atoms, between bars: `f1.en|der|the`. So names say which
templates are in use, and any weights file works with any model.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from hopefear.errors import InputError
from hopefear.options.search import WORD_EDGE_BUDGET
from hopefear.runtime.arrays import Bytes, Floats, Hashes, Ints, Records, starts_of
from hopefear.runtime.hashing import EMPTY_HASH, add_symbol, combine, find_slot, number_distinct
from hopefear.runtime.kernel import kernel
from hopefear.text.store import Texts

ATOMS = ("F", "E", "f1", "fn", "f-", "f+", "e1", "en", "c1", "cn", "len", "f", "e")
SOURCE, TARGET = map(ATOMS.index, ("F", "E"))  # the rule's two sides
FIRST, LAST = map(ATOMS.index, ("f1", "fn"))  # words of the span
PRECEDING, FOLLOWING = map(ATOMS.index, ("f-", "f+"))  # the words around it
OPENING, CLOSING = map(ATOMS.index, ("e1", "en"))  # the rule's first and last target symbol
INITIAL, FINAL = map(ATOMS.index, ("c1", "cn"))  # characters of the span
LENGTH = ATOMS.index("len")  # of the span
LINKED_SOURCE, LINKED_TARGET = map(ATOMS.index, ("f", "e"))  # two linked words
BAR = ord("|")
MAX_ATOMS, MAX_TEMPLATES = 6, 500
SLOT = np.dtype([("key", "u8"), ("weight", "f4"), ("number", "i4")])
_TEMPLATE = np.dtype(
    [("key", "u8"), ("count", "i1"), ("per_link", "?"), ("atoms", "i1", MAX_ATOMS)]
)
_EDGE_COSTS = dict.fromkeys(["f1", "fn", "f-", "f+"], 2) | dict.fromkeys(["c1", "cn", "len"], 1)
_EDGE_COSTS |= {"e1": 2, "en": 2}
_SLOTS_PER_FEATURE = 2


def templates_named(names: str | Iterable[str], budget: int = WORD_EDGE_BUDGET) -> list[str]:
    """Expand `rule`, `word-pairs` and `word-edges`; anything else must be a template itself."""
    names = names.split(",") if isinstance(names, str) else names
    edges = [
        ".".join(atoms)
        for size in range(1, MAX_ATOMS + 1)
        for atoms in combinations(_EDGE_COSTS, size)
        if sum(map(_EDGE_COSTS.__getitem__, atoms)) <= budget and atoms[-1][0] == "e"
    ]
    sets = {"rule": ["F.E"], "word-pairs": ["f.e"], "word-edges": edges}
    found = list(dict.fromkeys(each for name in names for each in sets.get(name, [name])))
    for name in found:
        if not is_template(name):
            raise InputError(
                f"unknown sparse features {name!r}; choose from {', '.join(sets)}, or join up to "
                f"{MAX_ATOMS} of {', '.join(ATOMS)} with dots"
            )
    return found


def is_template(name: str) -> bool:
    atoms = name.split(".")
    return len(atoms) <= MAX_ATOMS and all(atom in ATOMS for atom in atoms)


def is_sparse(name: str) -> bool:
    template, *atoms = name.split("|")
    return len(atoms) == template.count(".") + 1 and is_template(template)


class SparseTable(NamedTuple):
    """What kernels read."""

    slots: Records
    templates: Records
    labels: Bytes  # the templates' names
    label_starts: Ints

    @classmethod
    def of(cls, templates: Sequence[str], slots: Records) -> "SparseTable":
        if len(templates) > MAX_TEMPLATES:
            raise InputError(f"{len(templates):,} templates are above the limit of {MAX_TEMPLATES}")
        labels = Texts.of(templates)
        records = np.zeros(len(templates), _TEMPLATE)
        records["key"] = keys_of(labels)
        for record, template in zip(records, templates):
            atoms = [ATOMS.index(atom) for atom in template.split(".")]
            record["count"], record["per_link"] = len(atoms), max(atoms) >= LINKED_SOURCE
            record["atoms"][: len(atoms)] = atoms
        return cls(slots, records, labels.array, starts_of(labels.sizes))

    @property
    def template_names(self) -> list[str]:
        return list(Texts.between(self.labels.tobytes(), self.label_starts))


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
        bars = np.flatnonzero(names.array == BAR)
        heads = Texts(names.data, names.starts, bars[bars.searchsorted(names.starts)])
        used = list(dict.fromkeys([*templates, *heads.distinct()[1]]))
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

    def __len__(self) -> int:
        return len(self.name_starts) - 1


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
def fill_slots(keys: Hashes, values: Floats, slots: Records) -> None:
    for number in range(len(keys)):
        slot = slots[find_slot(slots, keys[number])]
        slot.key, slot.weight, slot.number = keys[number], values[number], number
