"""What sparse features are made of: atoms, templates that join them, and families of those."""

from collections.abc import Iterable, Sequence
from itertools import combinations, compress
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.errors import InputError
from hopefear.options.search import WORD_EDGE_BUDGET
from hopefear.runtime.arrays import Bytes, Ints, Records, starts_of
from hopefear.text.store import Texts

MAX_ATOMS, MAX_TEMPLATES = 6, 500
# How an atom of a rule is read off it. Offsets count from the span's start or end.
SOURCE_SIDE, TARGET_SIDE, FROM_START, FROM_END, OPENING, CLOSING, INITIAL, FINAL, LENGTH = range(9)
_OF_WORDS = {
    "F": (SOURCE_SIDE, 0),
    "E": (TARGET_SIDE, 0),
    "f1": (FROM_START, 0),
    "fn": (FROM_END, -1),
    "e1": (OPENING, 0),
    "en": (CLOSING, 0),
    **{"f" + "-" * far: (FROM_START, -far) for far in range(1, 5)},
    **{"f" + "+" * far: (FROM_END, far - 1) for far in range(1, 5)},
}
_TO_CLASS = str.maketrans("FEfe", "KTkt")
_OF_CLASSES = {name.translate(_TO_CLASS): how for name, how in _OF_WORDS.items()}
_OF_RULE = _OF_WORDS | _OF_CLASSES | {"c1": (INITIAL, 0), "cn": (FINAL, 0), "len": (LENGTH, 0)}
_OF_LINK = ("f", "e", "k", "t")
_OF_PREVIOUS = tuple(f"p{name}" for name in _OF_RULE)
# Atom n of the previous phrase is atom PREVIOUS + n.
ATOMS = (*_OF_RULE, *_OF_LINK, "s", "w", "o", *_OF_PREVIOUS)
LINKED_SOURCE, LINKED_TARGET, LINKED_SOURCE_CLASS, LINKED_TARGET_CLASS = map(ATOMS.index, _OF_LINK)
NEARBY_WORD, TARGET_WORD, ORIENTATION = map(ATOMS.index, "swo")
PREVIOUS = ORIENTATION + 1

# When a template fires: once for a rule; for each link; for each target word, or each of those
# with each nearby source word; or where two phrases meet, and then it reads the later one's atoms,
# the earlier one's, or both.
PER_RULE, PER_LINK, PER_WORD, PER_TRIGGER, ENTERING, LEAVING, BIGRAM, KINDS = range(8)

# The dense features that hold each family's weighted sum.
FAMILIES = ("Sparse0", "SparseContext0", "SparseClasses0", "SparseOrientation0", "SparseBigrams0")
WORDS_FAMILY, CONTEXT_FAMILY, CLASS_FAMILY, ORIENTATION_FAMILY, BIGRAM_FAMILY = range(len(FAMILIES))

_EDGE_COSTS = dict.fromkeys(["f1", "fn", "f-", "f+"], 2) | dict.fromkeys(["c1", "cn", "len"], 1)
_EDGE_COSTS |= {"e1": 2, "en": 2}
_SETS = {
    "rule": "F.E",
    "word-pairs": "f.e",
    "context": "f-.e1 en.f+ s.w",
    "classes": "K.T k-.F.E F.E.k+",
    "orientation": "f1.o k-.k1.o pfn.o pkn.pk+.o",
    "bigrams": "pen.e1 pkn.k1.o ptn.t1.o",
    "rule-bigrams": "pF.pE.F.E",
    "letters": """F.E f-.F.E F.E.f+ f-.F.E.f+ f--.f-.F.E F.E.f+.f++ f--.f-.F.E.f+ f-.F.E.f+.f++
        f---.f--.f-.F.E F.E.f+.f++.f+++ k-.F.E.k+ k--.k-.F.E F.E.k+.k++ F.E.k+.k++.k+++ F.E.f++
        f--.F.E F.E.f+.k++ k--.f-.F.E pE.E pF.pE.F.E pF.pE.F.E.f+ pE.E.k+ s.w""",
}
_TEMPLATE = np.dtype(
    [
        ("key", "u8"),
        ("first", "i4"),  # its name among the labels
        ("last", "i4"),
        ("count", "u1"),
        ("family", "u1"),
        ("atoms", "u1", MAX_ATOMS),
    ],
    align=True,
)
_READING = np.dtype(
    [
        ("atom", "u1"),
        ("form", "i1"),
        ("offset", "i1"),
        ("as_class", "?"),
        ("is_state", "?"),  # the next phrase's features read it
    ]
)
_FACTS = np.dtype(
    [
        ("of_source", "i8"),  # how many readings, the first, depend on the span alone
        ("orients_by_span", "?"),  # ENTERING and LEAVING features read only those
        ("links_classes", "?"),
    ]
)


def templates_named(names: str | Iterable[str], budget: int = WORD_EDGE_BUDGET) -> list[str]:
    """Expand the names of sets; anything else must be a template itself."""
    names = names.split(",") if isinstance(names, str) else names
    sets = {name: templates.split() for name, templates in _SETS.items()}
    sets["word-edges"] = [
        ".".join(atoms)
        for size in range(1, MAX_ATOMS + 1)
        for atoms in combinations(_EDGE_COSTS, size)
        if sum(map(_EDGE_COSTS.__getitem__, atoms)) <= budget and atoms[-1][0] == "e"
    ]
    found = list(dict.fromkeys(each for name in names for each in sets.get(name, [name])))
    for name in found:
        if not is_template(name):
            raise InputError(
                f"unknown sparse features {name!r}; choose from {', '.join(sets)}, or join up to "
                f"{MAX_ATOMS} atoms with dots, as in f-.F.E; docs/sparse.md lists them"
            )
    return found


def is_template(name: str) -> bool:
    atoms = name.split(".")
    is_known = len(atoms) <= MAX_ATOMS and all(atom in ATOMS for atom in atoms)
    return is_known and kind_of(name) is not None


def kind_of(template: str) -> int | None:
    """None if its atoms never occur together."""
    atoms = set(template.split("."))
    of_link, of_word = not atoms.isdisjoint(_OF_LINK), not atoms.isdisjoint("sw")
    of_previous = not atoms.isdisjoint(_OF_PREVIOUS)
    if of_link + of_word + (of_previous or "o" in atoms) > 1:
        return None
    if of_previous:
        return LEAVING if atoms.isdisjoint(_OF_RULE) else BIGRAM
    if of_word:
        return PER_TRIGGER if "s" in atoms else PER_WORD
    return PER_LINK if of_link else ENTERING if "o" in atoms else PER_RULE


def family_of(template: str) -> int:
    kind = kind_of(template)
    if kind in (ENTERING, LEAVING, BIGRAM):
        return BIGRAM_FAMILY if kind == BIGRAM else ORIENTATION_FAMILY
    if has_classes(template):
        return CLASS_FAMILY
    is_wide = kind == PER_TRIGGER or "--" in template or "++" in template
    return CONTEXT_FAMILY if is_wide else WORDS_FAMILY


def has_classes(template: str) -> bool:
    return not set("KTkt").isdisjoint(template)


def joins_phrases(template: str) -> bool:
    return kind_of(template) in (ENTERING, LEAVING, BIGRAM)


class Templates(NamedTuple):
    """As kernels read them."""

    records: Annotated[Records, _TEMPLATE]
    starts: Ints  # those of kind k are records[starts[k]:starts[k + 1]]
    readings: Annotated[Records, _READING]  # of the rule's atoms that any of them has
    facts: Annotated[Records, _FACTS]  # (1,)
    labels: Bytes

    @classmethod
    def of(cls, names: Sequence[str], keys: Iterable[int]) -> "Templates":
        """`keys` are the hashes of the names."""
        labels, records = Texts.of(names), np.zeros(len(names), _TEMPLATE)
        bounds, used = starts_of(labels.sizes), set[str]()
        for at, (name, key) in enumerate(zip(names, keys)):
            atoms = name.split(".")
            numbers = [*map(ATOMS.index, atoms), *[0] * (MAX_ATOMS - len(atoms))]
            records[at] = key, bounds[at], bounds[at + 1], len(atoms), family_of(name), numbers
            used.update(atoms)
        names_read = [x for x in _OF_RULE if x in used or f"p{x}" in used]
        readings = [
            (ATOMS.index(x), *_OF_RULE[x], x in _OF_CLASSES, f"p{x}" in used)
            for x in sorted(names_read, key=_reads_target)
        ]
        kinds = np.array([*map(kind_of, names)], np.int64)
        orienting = compress(names, np.isin(kinds, [ENTERING, LEAVING]))
        by_span = not any(map(_reads_target, orienting))
        of_source = len(readings) - sum(map(_reads_target, names_read))
        return cls(
            records[kinds.argsort(kind="stable")],
            starts_of(np.bincount(kinds, minlength=KINDS)),
            np.array(readings, _READING),
            np.array([(of_source, by_span, not used.isdisjoint("kt"))], _FACTS),
            labels.compacted().array,
        )


def _reads_target(template: str) -> bool:
    atoms = (x.removeprefix("p") for x in template.split(".") if x != "o")
    return any(_OF_RULE[x][0] in (TARGET_SIDE, OPENING, CLOSING) for x in atoms)
