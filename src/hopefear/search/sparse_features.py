"""The sparse features of a rule on a span, and of two phrases that meet: keys, scores and names."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.layout import SPARSE
from hopefear.models.rules import DISCONTINUOUS, LINK_BASE, MONOTONE, SWAP
from hopefear.models.sparse_templates import (
    ATOMS,
    BIGRAM,
    CLOSING,
    ENTERING,
    FAMILIES,
    FINAL,
    FROM_END,
    FROM_START,
    INITIAL,
    LEAVING,
    LENGTH,
    LINKED_SOURCE,
    LINKED_SOURCE_CLASS,
    LINKED_TARGET,
    LINKED_TARGET_CLASS,
    MAX_ATOMS,
    MAX_TEMPLATES,
    NEARBY_WORD,
    OPENING,
    ORIENTATION,
    PER_LINK,
    PER_RULE,
    PER_TRIGGER,
    PER_WORD,
    PREVIOUS,
    SOURCE_SIDE,
    TARGET_SIDE,
    TARGET_WORD,
)
from hopefear.models.sparse_weights import BAR, NO_CLASS, SparseFeatures, Wording
from hopefear.runtime.arrays import Bytes, Floats, Hashes, Int32Array, Ints, Record
from hopefear.runtime.hashing import EMPTY_HASH, add_symbol, below, combine, find_slot
from hopefear.runtime.kernel import as_int, inlined, prefetch, shared
from hopefear.search.forest import NO_TAIL, Forest
from hopefear.search.job import SearchJob
from hopefear.text.vocabulary import Sentences

MAX_KEYS = 2 * MAX_TEMPLATES
NEARBY = 8  # words on each side of a span
_ATOM_BYTES, _MOST_SYMBOLS, _LONGEST = 200, 62, 9
_MOST_NEARBY = _MOST_SYMBOLS + 2 * NEARBY
_SPARE_BYTES = 12  # for a joiner, and a character or a class
MAX_NAME_BYTES = (MAX_ATOMS + 1) * (_ATOM_BYTES + _SPARE_BYTES + 1)
# Ids for symbols that are not words of the model. A target's gaps are -1 and -2.
_SECOND_GAP, _GAP, _OUTSIDE, _UNKNOWN, _NOTHING = -2, -1, -3, -4, -5
_MARKS = np.frombuffer(b"?#YX", np.uint8)
_ORIENTATION_MARKS = np.frombuffer(b"msd", np.uint8)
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

    text: Annotated[Bytes, 2]  # (atoms, bytes)
    sizes: Ints
    hashes: Hashes
    symbols: Int32Array  # of the rule's source side
    nearby: Hashes  # of the words in and around the span
    keys: Hashes
    families: Bytes  # of the keys
    sums: Floats  # per family, of the keys' weights
    names: Bytes  # empty, unless they are wanted
    name_ends: Ints  # from a leading 0

    @classmethod
    def empty(cls, named: bool = False) -> "Atoms":
        return cls(
            np.empty((len(ATOMS), _ATOM_BYTES + _SPARE_BYTES), np.uint8),
            np.zeros(len(ATOMS), np.int64),
            np.empty(len(ATOMS), np.uint64),
            np.empty(_MOST_SYMBOLS, np.int32),
            np.empty(_MOST_NEARBY, np.uint64),
            np.empty(MAX_KEYS, np.uint64),
            np.empty(MAX_KEYS, np.uint8),
            np.empty(len(FAMILIES)),
            np.empty(named * MAX_KEYS * MAX_NAME_BYTES, np.uint8),
            np.zeros(MAX_KEYS + 1, np.int64),
        )


@inlined
def orientation_of(last_start: int, last_end: int, start: int, end: int) -> int:
    return MONOTONE if start == last_end else SWAP if end == last_start else DISCONTINUOUS


@inlined
def application_of(forest: Forest, number: int) -> Application:
    edge, gaps = forest.edges[number], (0, 0, 0, 0)
    if edge.left != NO_TAIL:
        left = forest.nodes[edge.left]
        right = forest.nodes[edge.left if edge.right == NO_TAIL else edge.right]
        if left.start != left.end:
            gaps = as_int(left.start), as_int(left.end), as_int(right.start), as_int(right.end)
    row, start, end = as_int(forest.rules[edge.rule].row), as_int(edge.start), as_int(edge.end)
    return Application(row, start, end, gaps[0], gaps[1], gaps[2], gaps[3])


@inlined
def row_of(rows: Sentences, row: int) -> slice:
    """Where a row's words are. A negative row has none."""
    return slice(rows.starts[max(row, 0)], rows.starts[max(row + 1, 0)])


@inlined
def has_kinds(sparse: SparseFeatures, first: int, last: int) -> bool:
    return bool(sparse.templates.starts[first] < sparse.templates.starts[last + 1])


@inlined
def sparse_score(
    job: SearchJob, applied: Application, target: Int32Array, atoms: Atoms, same_span: bool
) -> float:
    """The weighted score of a rule's own features. Each family's raw one is left in the sums."""
    words, total = job.source.context["word"], 0.0
    describe(job.sparse, words, applied, target, atoms, same_span)
    links = job.rules.links.words[row_of(job.rules.links, applied.row)]
    sum_weights(job.sparse, atoms, list_features(job.sparse, words, applied, target, links, atoms))
    for family in range(len(atoms.sums)):
        total += job.weights.stateful[SPARSE + family] * atoms.sums[family]
    return total


@inlined
def sum_weights(sparse: SparseFeatures, atoms: Atoms, count: int) -> None:
    for family in range(len(atoms.sums)):
        atoms.sums[family] = 0
    for at in range(np.uint64(count)):
        weight = sparse.slots[np.uint64(find_slot(sparse.slots, atoms.keys[at]))].weight
        atoms.sums[atoms.families[at]] += weight


@inlined
def orientation_score(sparse: SparseFeatures, kind: int, orientation: int, atoms: Atoms) -> float:
    """The raw score of the ENTERING or LEAVING features of the rule that the atoms describe."""
    _set_orientation(orientation, atoms)
    total = 0.0
    for at in range(np.uint64(_emit(sparse, kind, atoms, 0))):
        total += sparse.slots[np.uint64(find_slot(sparse.slots, atoms.keys[at]))].weight
    return total


@inlined
def bigram_score(sparse: SparseFeatures, earlier: Hashes, later: Hashes, orientation: int) -> float:
    """The raw score of two phrases' BIGRAM features, from the hashes of their atoms."""
    total, templates = 0.0, sparse.templates
    for template in templates.records[templates.starts[BIGRAM] :]:
        key = template.key
        for at in range(template.count):
            atom = as_int(template.atoms[at])
            if atom == ORIENTATION:
                key = combine(key, add_symbol(EMPTY_HASH, _ORIENTATION_MARKS[orientation]))
            else:
                key = combine(key, later[atom] if atom < PREVIOUS else earlier[atom - PREVIOUS])
        total += sparse.slots[find_slot(sparse.slots, key)].weight
    return total


@inlined
def state_of(sparse: SparseFeatures, atoms: Atoms, key: np.uint64) -> np.uint64:
    """Add to a hash what the next phrase's features read of this one."""
    for reading in sparse.templates.readings:
        key = combine(key, atoms.hashes[reading.atom]) if reading.is_state else key
    return key


@shared
def describe(
    sparse: SparseFeatures,
    words: Int32Array,
    applied: Application,
    target: Int32Array,
    atoms: Atoms,
    same_span: bool,
) -> None:
    """Work out the atoms of a rule in a sentence. It may have the `same_span` as the last one."""
    if not same_span and has_kinds(sparse, PER_TRIGGER, PER_TRIGGER):
        first, count = _nearby(words, applied)
        for at in range(count):
            _describe_nearby(sparse, words, first + at, atoms)
            atoms.nearby[at] = atoms.hashes[NEARBY_WORD]
    for reading in sparse.templates.readings[same_span * sparse.templates.facts[0].of_source :]:
        atom, form, as_class = as_int(reading.atom), reading.form, reading.as_class
        _clear(atoms, atom)
        if form in (FROM_START, FROM_END):
            position = (applied.start if form == FROM_START else applied.end) + reading.offset
            _append_word(sparse.source, _word_at(words, position), as_class, atoms, atom)
        elif form == SOURCE_SIDE:
            for symbol in atoms.symbols[: _source_symbols(words, applied, atoms.symbols)]:
                _append_word(sparse.source, symbol, as_class, atoms, atom)
        elif form in (TARGET_SIDE, OPENING, CLOSING):
            first = max(len(target) - 1, 0) if form == CLOSING else 0
            for symbol in target[first : 1 if form == OPENING else len(target)]:
                _append_word(sparse.target, symbol, as_class, atoms, atom)
        elif form == LENGTH:
            _append(_ZERO + min(applied.end - applied.start, _LONGEST), atoms, atom)
        else:
            word = _word_at(words, applied.start if form == INITIAL else applied.end - 1)
            _append_word(sparse.source, word, False, atoms, atom)
            _keep_one_character(form == FINAL, atoms, atom)


@inlined
def as_previous(sparse: SparseFeatures, atoms: Atoms) -> None:
    """Make the rule that was last described the previous phrase."""
    for reading in sparse.templates.readings:
        atom = as_int(reading.atom)
        atoms.hashes[PREVIOUS + atom] = atoms.hashes[atom]
        if len(atoms.names):
            atoms.sizes[PREVIOUS + atom] = atoms.sizes[atom]
            for at in range(atoms.sizes[atom]):
                atoms.text[PREVIOUS + atom, at] = atoms.text[atom, at]


@shared
def list_features(
    sparse: SparseFeatures,
    words: Int32Array,
    applied: Application,
    target: Int32Array,
    links: Int32Array,
    atoms: Atoms,
) -> int:
    """Fill in the described rule's keys, and any wanted names. Return how many there are."""
    count = _emit(sparse, PER_RULE, atoms, 0)
    if has_kinds(sparse, PER_WORD, PER_TRIGGER):
        first, nearby = _nearby(words, applied)
        for symbol in target:
            if symbol < 0:
                continue
            _clear(atoms, TARGET_WORD)
            _append_word(sparse.target, symbol, False, atoms, TARGET_WORD)
            count = _emit(sparse, PER_WORD, atoms, count)
            for at in range(nearby if has_kinds(sparse, PER_TRIGGER, PER_TRIGGER) else 0):
                atoms.hashes[NEARBY_WORD] = atoms.nearby[np.uint64(at)]
                if len(atoms.names):
                    _describe_nearby(sparse, words, first + at, atoms)
                count = _emit(sparse, PER_TRIGGER, atoms, count)
    if applied.row < 0 or not has_kinds(sparse, PER_LINK, PER_LINK):
        return count
    source = atoms.symbols[: _source_symbols(words, applied, atoms.symbols)]
    linked_sources = linked_targets = 0
    for link in links:
        i, j = link // LINK_BASE, link % LINK_BASE
        if i < len(source) and j < min(len(target), _MOST_SYMBOLS):
            linked_sources, linked_targets = linked_sources | 1 << i, linked_targets | 1 << j
            count = _emit_pair(sparse, source[i], target[j], atoms, count)
    for i in range(len(source)):
        if source[i] >= 0 and not linked_sources >> i & 1:
            count = _emit_pair(sparse, source[i], _NOTHING, atoms, count)
    for j in range(min(len(target), _MOST_SYMBOLS)):
        if target[j] >= 0 and not linked_targets >> j & 1:
            count = _emit_pair(sparse, _NOTHING, target[j], atoms, count)
    return count


@inlined
def list_joins(
    sparse: SparseFeatures, orientation: int, follows: bool, atoms: Atoms, count: int
) -> int:
    """Add the features of how the described phrase joins the previous one, if it `follows` one."""
    _set_orientation(orientation, atoms)
    for kind in range(ENTERING, BIGRAM + 1 if follows else LEAVING):
        count = _emit(sparse, kind, atoms, count)
    return count


@inlined
def _nearby(words: Int32Array, applied: Application) -> tuple[int, int]:
    """The first position, and how many there are."""
    first = max(applied.start - NEARBY, 0)
    return first, min(min(applied.end + NEARBY, len(words)) - first, _MOST_NEARBY)


@inlined
def _describe_nearby(
    sparse: SparseFeatures, words: Int32Array, position: int, atoms: Atoms
) -> None:
    _clear(atoms, NEARBY_WORD)
    _append_word(sparse.source, _word_at(words, position), False, atoms, NEARBY_WORD)


@inlined
def _word_at(words: Int32Array, position: int) -> int:
    if not 0 <= position < len(words):
        return _OUTSIDE
    word = as_int(words[np.uint64(position)])
    return word if word >= 0 else _UNKNOWN


@inlined
def _source_symbols(words: Int32Array, applied: Application, symbols: Int32Array) -> int:
    at, count = applied.start, 0
    while at < applied.end and count < len(symbols):
        if at == applied.left_start < applied.left_end:
            symbols[count], at = _GAP, applied.left_end
        elif at == applied.right_start < applied.right_end:
            symbols[count], at = _SECOND_GAP, applied.right_end
        else:
            symbols[count], at = _word_at(words, at), at + 1
        count += 1
    return count


@inlined
def _continues(byte: int) -> bool:
    """Whether a byte of UTF-8 belongs to the character before it."""
    return byte & 0xC0 == 0x80


@inlined
def _keep_one_character(is_last: bool, atoms: Atoms, atom: int) -> None:
    text, size = atoms.text[atom], atoms.sizes[atom]
    start, end = max(size - 1, 0) if is_last else 0, size if is_last else min(size, 1)
    while start > 0 and _continues(text[start]):
        start -= 1
    while end < size and _continues(text[end]):
        end += 1
    _clear(atoms, atom)
    for at in range(start, end):
        _append(text[at], atoms, atom)


@inlined
def _set_orientation(orientation: int, atoms: Atoms) -> None:
    _clear(atoms, ORIENTATION)
    _append(_ORIENTATION_MARKS[orientation], atoms, ORIENTATION)


@inlined
def _clear(atoms: Atoms, atom: int) -> None:
    atoms.sizes[np.uint64(atom)], atoms.hashes[np.uint64(atom)] = 0, EMPTY_HASH


@inlined
def _append(byte: int, atoms: Atoms, atom: int) -> None:
    row = np.uint64(atom)
    atoms.text[row, np.uint64(atoms.sizes[row])] = byte
    atoms.sizes[row] += 1
    atoms.hashes[row] = add_symbol(atoms.hashes[row], byte)


@inlined
def _append_word(wording: Wording, symbol: int, as_class: bool, atoms: Atoms, atom: int) -> None:
    row, words = np.uint64(atom), wording.spellings
    if symbol == _NOTHING or atoms.sizes[row] >= _ATOM_BYTES:
        return
    if atoms.sizes[row]:
        _append(_JOINER, atoms, atom)
    known = len(wording.classes) if as_class else len(words.starts) - 1
    if not 0 <= symbol < known or (as_class and wording.classes[symbol] == NO_CLASS):
        _append(_MARKS[symbol if symbol < 0 else _UNKNOWN], atoms, atom)
    elif as_class:
        _append_number(np.uint32(wording.classes[np.uint64(symbol)]), atoms, atom)
    else:
        size, key = atoms.sizes[row], atoms.hashes[row]
        for at in range(words.starts[np.uint64(symbol)], words.starts[np.uint64(symbol + 1)]):
            byte = as_int(words.data[np.uint64(at)])
            if size >= _ATOM_BYTES and not _continues(byte):
                break
            byte = _SLASH if byte == BAR else byte
            atoms.text[row, np.uint64(size)] = byte
            size, key = size + 1, add_symbol(key, byte)
        atoms.sizes[row], atoms.hashes[row] = size, key


@inlined
def _append_number(number: np.uint32, atoms: Atoms, atom: int) -> None:
    """In decimal, from the last digit to the first, which is quicker."""
    rest = as_int(number)
    while True:
        _append(_ZERO + rest % 10, atoms, atom)
        rest //= 10
        if not rest:
            return


@inlined
def _emit_pair(sparse: SparseFeatures, source: int, target: int, atoms: Atoms, count: int) -> int:
    last = LINKED_TARGET_CLASS if sparse.templates.facts[0].links_classes else LINKED_TARGET
    for atom in range(LINKED_SOURCE, last + 1):
        _clear(atoms, atom)
        as_class = atom >= LINKED_SOURCE_CLASS
        if atom in (LINKED_TARGET, LINKED_TARGET_CLASS):
            _append_word(sparse.target, target, as_class, atoms, atom)
        else:
            _append_word(sparse.source, source, as_class, atoms, atom)
    return _emit(sparse, PER_LINK, atoms, count)


@inlined
def _emit(sparse: SparseFeatures, kind: int, atoms: Atoms, count: int) -> int:
    templates = sparse.templates
    first = templates.starts[kind]
    for number in range(first, min(templates.starts[kind + 1], first + MAX_KEYS - count)):
        template = templates.records[np.uint64(number)]
        key = template.key
        for at in range(np.uint64(template.count)):
            key = combine(key, atoms.hashes[template.atoms[at]])
        # Its weight is wanted next, and so the cache misses overlap.
        prefetch(sparse.slots, below(key, len(sparse.slots)))
        atoms.keys[np.uint64(count)], atoms.families[np.uint64(count)] = key, template.family
        if len(atoms.names):
            _write_name(templates.labels, template, atoms, count)
        count += 1
    return count


@shared
def _write_name(labels: Bytes, template: Record, atoms: Atoms, count: int) -> None:
    size = atoms.name_ends[count]
    for byte in labels[template.first : template.last]:
        atoms.names[size], size = byte, size + 1
    for at in range(template.count):
        atoms.names[size], size = BAR, size + 1
        for byte in atoms.text[template.atoms[at], : atoms.sizes[template.atoms[at]]]:
            atoms.names[size], size = byte, size + 1
    atoms.name_ends[count + 1] = size
