"""The sparse features of a rule on a span: their keys, their score and their names."""

from typing import NamedTuple

import numpy as np

from hopefear.models.rules import LINK_BASE
from hopefear.models.sparse_weights import (
    ATOMS,
    BAR,
    CLOSING,
    FINAL,
    FIRST,
    FOLLOWING,
    INITIAL,
    LAST,
    LENGTH,
    LINKED_SOURCE,
    LINKED_TARGET,
    MAX_ATOMS,
    MAX_TEMPLATES,
    OPENING,
    PRECEDING,
    SOURCE,
    TARGET,
)
from hopefear.runtime.arrays import Bytes, Hashes, Int32Array, Ints
from hopefear.runtime.hashing import EMPTY_HASH, add_symbol, below, combine, find_slot
from hopefear.runtime.kernel import as_int, inlined, shared
from hopefear.search.forest import NO_TAIL, Forest
from hopefear.search.job import SearchJob
from hopefear.text.vocabulary import Spellings

MAX_KEYS = 2 * MAX_TEMPLATES
_ATOM_BYTES, _MOST_SYMBOLS, _LONGEST = 200, 62, 9
MAX_NAME_BYTES = (MAX_ATOMS + 1) * (_ATOM_BYTES + 5)
# Ids for symbols that are not words of the model. A target's gaps are -1 and -2.
_SECOND_GAP, _GAP, _OUTSIDE, _UNKNOWN, _NOTHING = -2, -1, -3, -4, -5
_MARKS = np.frombuffer(b"?#YX", np.uint8)
_JOINER, _SLASH, _ZERO = b"~/0"


class Application(NamedTuple):
    """A rule on a span. Its gaps are spans within that, or empty."""

    row: int
    start: int
    end: int
    left_start: int
    left_end: int
    right_start: int
    right_end: int


class Atoms(NamedTuple):
    """Scratch for one thread."""

    text: Bytes  # (atoms, bytes)
    sizes: Ints
    hashes: Hashes
    symbols: Int32Array  # of the rule's source side
    keys: Hashes
    names: Bytes  # empty, unless they are wanted
    name_ends: Ints  # from a leading 0

    @classmethod
    def empty(cls, named: bool = False) -> "Atoms":
        return cls(
            np.empty((len(ATOMS), _ATOM_BYTES + 4), np.uint8),
            np.zeros(len(ATOMS), np.int64),
            np.empty(len(ATOMS), np.uint64),
            np.empty(_MOST_SYMBOLS, np.int32),
            np.empty(MAX_KEYS, np.uint64),
            np.empty(named * MAX_KEYS * MAX_NAME_BYTES, np.uint8),
            np.zeros(MAX_KEYS + 1, np.int64),
        )


@inlined
def sparse_score(job: SearchJob, applied: Application, target: Int32Array, atoms: Atoms) -> float:
    total, slots = 0.0, job.sparse.slots
    if not len(job.sparse.templates):
        return total
    keys = atoms.keys[: list_features(job, applied, target, atoms)]
    # A first pass without branches lets the cache misses overlap.
    filled = np.uint64(0)
    for key in keys:
        filled |= slots[below(key, len(slots))].key
    if filled:
        for key in keys:
            total += slots[find_slot(slots, key)].weight
    return total


@inlined
def application_of(forest: Forest, number: int) -> Application:
    edge, gaps = forest.edges[number], (0, 0, 0, 0)
    if edge.left != NO_TAIL:
        left = forest.nodes[edge.left]
        right = forest.nodes[edge.left if edge.right == NO_TAIL else edge.right]
        gaps = as_int(left.start), as_int(left.end), as_int(right.start), as_int(right.end)
    row, start, end = as_int(forest.rules[edge.rule].row), as_int(edge.start), as_int(edge.end)
    return Application(row, start, end, gaps[0], gaps[1], gaps[2], gaps[3])


@shared
def list_features(job: SearchJob, applied: Application, target: Int32Array, atoms: Atoms) -> int:
    """Fill in the keys, and the names if they are wanted. Return how many there are."""
    source = atoms.symbols[: _source_symbols(job, applied, atoms.symbols)]
    _describe(job, applied, source, target, atoms)
    count, per_link = 0, False
    for template in range(len(job.sparse.templates)):
        per_link |= job.sparse.templates[template].per_link
        if not job.sparse.templates[template].per_link:
            count = _emit(job, template, atoms, count)
    if not per_link or applied.row < 0:
        return count
    links, linked_sources, linked_targets = job.rules.links, 0, 0
    for link in links.words[links.starts[applied.row] : links.starts[applied.row + 1]]:
        i, j = link // LINK_BASE, link % LINK_BASE
        if i < len(source) and j < min(len(target), _MOST_SYMBOLS):
            linked_sources, linked_targets = linked_sources | 1 << i, linked_targets | 1 << j
            count = _emit_pair(job, source[i], target[j], atoms, count)
    for i in range(len(source)):
        if source[i] >= 0 and not linked_sources >> i & 1:
            count = _emit_pair(job, source[i], _NOTHING, atoms, count)
    for j in range(min(len(target), _MOST_SYMBOLS)):
        if target[j] >= 0 and not linked_targets >> j & 1:
            count = _emit_pair(job, _NOTHING, target[j], atoms, count)
    return count


@inlined
def _word_at(job: SearchJob, position: int) -> int:
    if not 0 <= position < len(job.source.positions):
        return _OUTSIDE
    word = as_int(job.source.positions[position].word)
    return word if word >= 0 else _UNKNOWN


@inlined
def _source_symbols(job: SearchJob, applied: Application, symbols: Int32Array) -> int:
    at, count = applied.start, 0
    while at < applied.end and count < len(symbols):
        if at == applied.left_start < applied.left_end:
            symbols[count], at = _GAP, applied.left_end
        elif at == applied.right_start < applied.right_end:
            symbols[count], at = _SECOND_GAP, applied.right_end
        else:
            symbols[count], at = _word_at(job, at), at + 1
        count += 1
    return count


@inlined
def _describe(
    job: SearchJob, applied: Application, source: Int32Array, target: Int32Array, atoms: Atoms
) -> None:
    for atom in range(len(atoms.sizes)):
        atoms.sizes[atom], atoms.hashes[atom] = 0, EMPTY_HASH
    for symbol in source:
        _append_word(job.source_words, symbol, atoms, SOURCE)
    for symbol in target:
        _append_word(job.target_words, symbol, atoms, TARGET)
    places = (
        (FIRST, applied.start),
        (LAST, applied.end - 1),
        (PRECEDING, applied.start - 1),
        (FOLLOWING, applied.end),
    )
    for atom, position in places:
        _append_word(job.source_words, _word_at(job, position), atoms, atom)
    if len(target):
        _append_word(job.target_words, target[0], atoms, OPENING)
        _append_word(job.target_words, target[-1], atoms, CLOSING)
    first, last = atoms.text[FIRST, : atoms.sizes[FIRST]], atoms.text[LAST, : atoms.sizes[LAST]]
    for at in range(len(first)):
        if at and not _continues(first[at]):
            break
        _append(first[at], atoms, INITIAL)
    start = len(last) - 1
    while start > 0 and _continues(last[start]):
        start -= 1
    for byte in last[start:]:
        _append(byte, atoms, FINAL)
    _append(_ZERO + min(applied.end - applied.start, _LONGEST), atoms, LENGTH)


@inlined
def _continues(byte: int) -> bool:
    """Whether a byte of UTF-8 belongs to the character before it."""
    return byte & 0xC0 == 0x80


@inlined
def _append(byte: int, atoms: Atoms, atom: int) -> None:
    atoms.text[atom, atoms.sizes[atom]] = byte
    atoms.sizes[atom] += 1
    atoms.hashes[atom] = add_symbol(atoms.hashes[atom], byte)


@inlined
def _append_word(words: Spellings, symbol: int, atoms: Atoms, atom: int) -> None:
    if symbol == _NOTHING or atoms.sizes[atom] >= _ATOM_BYTES:
        return
    if atoms.sizes[atom]:
        _append(_JOINER, atoms, atom)
    if not 0 <= symbol < len(words.starts) - 1:
        _append(_MARKS[symbol if symbol < 0 else _UNKNOWN], atoms, atom)
        return
    size, key = atoms.sizes[atom], atoms.hashes[atom]
    for at in range(words.starts[symbol], words.starts[symbol + 1]):
        byte = as_int(words.data[np.uint64(at)])
        if size >= _ATOM_BYTES and not _continues(byte):
            break
        byte = _SLASH if byte == BAR else byte
        atoms.text[atom, np.uint64(size)] = byte
        size, key = size + 1, add_symbol(key, byte)
    atoms.sizes[atom], atoms.hashes[atom] = size, key


@shared
def _emit_pair(job: SearchJob, source: int, target: int, atoms: Atoms, count: int) -> int:
    for atom in (LINKED_SOURCE, LINKED_TARGET):
        atoms.sizes[atom], atoms.hashes[atom] = 0, EMPTY_HASH
    _append_word(job.source_words, source, atoms, LINKED_SOURCE)
    _append_word(job.target_words, target, atoms, LINKED_TARGET)
    for template in range(len(job.sparse.templates)):
        if job.sparse.templates[template].per_link and count < len(atoms.keys):
            count = _emit(job, template, atoms, count)
    return count


@inlined
def _emit(job: SearchJob, number: int, atoms: Atoms, count: int) -> int:
    template = job.sparse.templates[number]
    key = template.key
    for at in range(template.count):
        key = combine(key, atoms.hashes[np.uint64(template.atoms[at])])
    atoms.keys[count] = key
    if len(atoms.names):
        size, bounds = atoms.name_ends[count], job.sparse.label_starts[number:]
        for byte in job.sparse.labels[bounds[0] : bounds[1]]:
            atoms.names[size], size = byte, size + 1
        for at in range(template.count):
            atoms.names[size], size = BAR, size + 1
            for byte in atoms.text[template.atoms[at], : atoms.sizes[template.atoms[at]]]:
                atoms.names[size], size = byte, size + 1
        atoms.name_ends[count + 1] = size
    return count + 1
