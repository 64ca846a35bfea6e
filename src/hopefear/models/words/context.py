"""The probability of a graphone, given the letters on both sides and the chunks before it.

A joint n-gram model sees no letter to the right, and shares nothing between similar contexts. This
classifier does both. It has one hidden layer of rectified units, which sums a row for each input.
"""

from math import exp, isqrt, log
from typing import NamedTuple

import numpy as np

from hopefear.models.words.graphones import Graphones
from hopefear.runtime.arrays import (
    Floats,
    Int32Array,
    Int32Matrix,
    Ints,
    SingleMatrix,
    Singles,
    longest_row,
    owners_of,
)
from hopefear.runtime.hashing import below, next_random
from hopefear.runtime.kernel import as_int, inlined, kernel, shared
from hopefear.text.vocabulary import Sentences

CLASS_COUNTS = (2, 6)  # two classes are mostly the vowels and the consonants

_UNITS = 64
# Letters and their classes on each side; letters at each end of the word; chunks just before.
_WINDOW, _CLASS_WINDOW, _ENDS, _HISTORY = 5, 4, 3, 3
_BAG = 12  # so many later letters and earlier chunks also count without their places
_CLASS_ROWS = max(CLASS_COUNTS) + 1
_MOST_INPUTS = 64  # one random bit each decides which are dropped
# The epochs are this over the square root of the examples, within limits.
_EFFORT, _FEWEST_EPOCHS, _MOST_EPOCHS = 2400, 3, 30
_RATE, _DECAY, _FIRST_SPREAD, _UNIT_DROPOUT = 0.04, 0.02, 0.05, 0.2
_LEARNT = 0.99  # an example of this probability makes no update
_NEGLIGIBLE = 1e-3  # an error in a graphone's probability
_FAR_BELOW = 12.0  # most graphones are, and add nothing to a sum of probabilities
_MASKS = 4096
_FIXED_POINT = np.float32(1 << 16)
_ZERO = np.float32(0)


class ContextModel(NamedTuple):
    classes: Int32Matrix  # (len(CLASS_COUNTS), letters)
    inputs: SingleMatrix  # (inputs, units)
    outputs: SingleMatrix  # (graphones, units)
    biases: Singles  # (graphones,)


class _Scratch(NamedTuple):
    inputs: Ints
    hidden: Singles
    gradient: Singles
    scores: Floats  # of one letter's graphones

    @classmethod
    def of(cls, graphones: Graphones) -> "_Scratch":
        hidden, gradient = np.empty((2, _UNITS), np.float32)
        scores = np.empty(longest_row(graphones.starts))
        return cls(np.empty(_MOST_INPUTS, np.int64), hidden, gradient, scores)


class _Epoch(NamedTuple):
    order: Ints  # of the examples, which are places in the paths
    owners: Ints  # the path of each place
    masks: Singles  # any run of these drops some hidden units
    first_rate: float
    last_rate: float
    seed: np.uint64


def train_context_model(
    graphones: Graphones, classes: Int32Array, paths: Sentences, random: np.random.Generator
) -> ContextModel:
    """Maximise the paths' likelihood by stochastic gradient descent, with dropout."""
    chunks = len(graphones.symbols.starts) - 1
    rows = _rows_for_letters(len(graphones.starts)) + (_HISTORY + 1) * chunks
    inputs, outputs = (
        _FIRST_SPREAD * random.standard_normal((size, _UNITS), np.float32)
        for size in (rows, len(graphones.letters))
    )
    model = ContextModel(classes, inputs, outputs, np.zeros(len(outputs), np.float32))
    # Graphones that write the same chunk share a part of their weights.
    of_chunks = np.zeros((chunks, _UNITS), np.float32)
    (examples,) = (np.diff(graphones.starts)[graphones.letters[paths.words]] > 1).nonzero()
    epochs = min(max(_EFFORT // isqrt(len(examples) + 1), _FEWEST_EPOCHS), _MOST_EPOCHS)
    rates, owners = np.linspace(_RATE, 0, epochs + 1).tolist(), owners_of(paths.starts)
    is_kept = random.random(_MASKS + _UNITS) >= _UNIT_DROPOUT
    # One input in eight is dropped too.
    masks = (is_kept / (1 - _UNIT_DROPOUT) * 8 / 7).astype(np.float32)
    for at in range(epochs):
        seed = np.uint64(random.integers(1 << 63))
        epoch = _Epoch(random.permutation(examples), owners, masks, rates[at], rates[at + 1], seed)
        _descend(model, of_chunks, graphones, paths, epoch, _Scratch.of(graphones))
    return model._replace(outputs=outputs + of_chunks[graphones.chunks])


def context_scores(
    model: ContextModel, graphones: Graphones, paths: Sentences, starts: Ints
) -> Floats:
    """The log probability of each path. Paths starts[w]:starts[w + 1] spell the same word."""
    scores, scratch = np.zeros(len(paths.starts) - 1), _Scratch.of(graphones)
    histories = np.empty(longest_row(starts), np.int64), np.empty(len(scratch.scores), np.int64)
    _score(model, graphones, paths, starts, scratch, histories, scores)
    return scores


def _rows_for_letters(letters: int) -> int:
    """`letters` counts the edge of a word too. This is where `_letter_inputs` ends."""
    of_classes = len(CLASS_COUNTS) * (2 * _CLASS_WINDOW + 1) * _CLASS_ROWS
    return (2 * _WINDOW + 1 + 2 * _ENDS + 1) * letters + of_classes + 2 * _BAG


@shared
def _letter_inputs(
    model: ContextModel, graphones: Graphones, path: Int32Array, at: int, inputs: Ints
) -> int:
    """List the inputs that all paths of a word share, and return how many they are."""
    letters, width, last = graphones.letters, len(graphones.starts), len(path) - 1
    inputs[0], inputs[1] = min(at, _BAG - 1), _BAG + min(last - at, _BAG - 1)
    count, first = 2, 2 * _BAG
    for place in range(at - _WINDOW, at + _WINDOW + 1):
        if -1 <= place <= last + 1:
            inputs[count] = first + (letters[path[place]] if 0 <= place <= last else width - 1)
            count += 1
        first += width
    for kind in range(len(model.classes)):
        for place in range(at - _CLASS_WINDOW, at + _CLASS_WINDOW + 1):
            if 0 <= place <= last:
                inputs[count] = first + model.classes[kind, letters[path[place]]]
                count += 1
            first += _CLASS_ROWS
    for depth in range(_ENDS):
        if depth < at:
            inputs[count] = first + letters[path[depth]]
            count += 1
        if last - depth > at:
            inputs[count] = first + width + letters[path[last - depth]]
            count += 1
        first += 2 * width
    for place in range(at + 1, min(last, at + _BAG) + 1):
        inputs[count] = first + letters[path[place]]
        count += 1
    return count


@inlined
def _chunk_inputs(
    model: ContextModel, graphones: Graphones, path: Int32Array, at: int, inputs: Ints
) -> int:
    """As `_letter_inputs`, for what the path has written. These are the last rows."""
    width, count = len(graphones.symbols.starts) - 1, 0
    first = len(model.inputs) - (_HISTORY + 1) * width
    for back in range(1, min(at, _BAG) + 1):
        chunk = graphones.chunks[path[at - back]]
        inputs[count] = first + chunk
        count += 1
        if back <= _HISTORY:
            inputs[count] = first + back * width + chunk
            count += 1
    return count


@inlined
def _add(total: Singles, row: Singles, factor: np.float32) -> None:
    for unit in range(len(total)):
        total[unit] += factor * row[unit]


@inlined
def _dot(one: Singles, other: Singles) -> float:
    """In fixed point, since only a sum of integers may be vectorised without fast-math."""
    total = np.int32(0)
    for unit in range(len(one)):
        total = np.int32(total + np.int32(one[unit] * other[unit] * _FIXED_POINT))
    return float(total / _FIXED_POINT)


@inlined
def _log_sum(scores: Floats) -> float:
    highest, total = -np.inf, 0.0
    for score in scores:
        highest = max(highest, score)
    for score in scores:
        if score > highest - _FAR_BELOW:
            total += exp(score - highest)
    return highest + log(total)


@kernel
def _score(
    model: ContextModel,
    graphones: Graphones,
    paths: Sentences,
    starts: Ints,
    scratch: _Scratch,
    histories: tuple[Ints, Ints],
    scores: Floats,
) -> None:
    """Paths of a word that agree so far share one evaluation, which the first of them makes."""
    inputs, hidden, of_letters, logits = scratch
    leaders, next_leaders = histories
    for word in range(len(starts) - 1):
        first, count = starts[word], starts[word + 1] - starts[word]
        if not count:
            continue
        length, words = (
            paths.starts[first + 1] - paths.starts[first],
            paths.words[paths.starts[first] :],
        )
        for row in range(count):
            leaders[row] = 0
        for at in range(length):
            letter = graphones.letters[words[at]]
            low, high = graphones.starts[letter], graphones.starts[letter + 1]
            if high - low == 1:
                continue
            for unit in range(len(hidden)):
                of_letters[unit] = 0
            for each in inputs[: _letter_inputs(model, graphones, words[:length], at, inputs)]:
                _add(of_letters, model.inputs[each], np.float32(1))
            for leader in range(count):
                if leaders[leader] != leader:
                    continue
                for unit in range(len(hidden)):
                    hidden[unit] = of_letters[unit]
                path = words[leader * length :]
                for each in inputs[: _chunk_inputs(model, graphones, path, at, inputs)]:
                    _add(hidden, model.inputs[each], np.float32(1))
                for unit in range(len(hidden)):
                    hidden[unit] = max(hidden[unit], _ZERO)
                for each in range(low, high):
                    logits[each - low] = model.biases[each] + _dot(model.outputs[each], hidden)
                total = _log_sum(logits[: high - low])
                # For each graphone, the first of these paths to take it leads from now on.
                for each in range(high - low):
                    next_leaders[each] = -1
                for row in range(leader, count):
                    if leaders[row] == leader:
                        chosen = words[row * length + at] - low
                        scores[first + row] += logits[chosen] - total
                        if next_leaders[chosen] < 0:
                            next_leaders[chosen] = row
                        leaders[row] = -1 - next_leaders[chosen]
            for row in range(count):
                leaders[row] = -1 - leaders[row]


@kernel
def _descend(
    model: ContextModel,
    of_chunks: SingleMatrix,
    graphones: Graphones,
    paths: Sentences,
    epoch: _Epoch,
    scratch: _Scratch,
) -> None:
    inputs, hidden, gradient, logits = scratch
    state = epoch.seed
    for step, place in enumerate(epoch.order):
        start, end = paths.starts[epoch.owners[place]], paths.starts[epoch.owners[place] + 1]
        path, at, right = paths.words[start:end], place - start, paths.words[place]
        count = _letter_inputs(model, graphones, path, at, inputs)
        count += _chunk_inputs(model, graphones, path, at, inputs[count:])
        state, count = _drop_inputs(state, inputs, count)
        state, bits = next_random(state)
        mask = epoch.masks[as_int(below(bits, _MASKS)) :]
        for unit in range(len(hidden)):
            hidden[unit] = gradient[unit] = 0
        for each in inputs[:count]:
            _add(hidden, model.inputs[each], np.float32(1))
        for unit in range(len(hidden)):
            hidden[unit] = max(hidden[unit], _ZERO) * mask[unit]
        letter = graphones.letters[right]
        low, high = graphones.starts[letter], graphones.starts[letter + 1]
        for each in range(low, high):
            of_chunk = _dot(of_chunks[graphones.chunks[each]], hidden)
            logits[each - low] = model.biases[each] + _dot(model.outputs[each], hidden) + of_chunk
        total = _log_sum(logits[: high - low])
        if logits[right - low] - total > log(_LEARNT):
            continue
        rate = epoch.first_rate + (epoch.last_rate - epoch.first_rate) * step / len(epoch.order)
        for each in range(low, high):
            error = (each == right) - exp(logits[each - low] - total)
            if abs(error) > _NEGLIGIBLE:
                change = np.float32(rate * error)
                model.biases[each] += change
                for row in (model.outputs[each], of_chunks[graphones.chunks[each]]):
                    _add(gradient, row, change)
                    _add(row, hidden, change)
        for unit in range(len(hidden)):
            gradient[unit] *= mask[unit] * np.float32(hidden[unit] > 0)
        kept = np.float32(1 - rate * _DECAY)
        for each in inputs[:count]:
            row = model.inputs[each]
            for unit in range(len(hidden)):
                row[unit] = kept * row[unit] + gradient[unit]


@inlined
def _drop_inputs(state: np.uint64, inputs: Ints, count: int) -> tuple[np.uint64, int]:
    """Keep those for which any of three random bits is set."""
    keeps, kept = np.uint64(0), 0
    for _ in range(3):
        state, bits = next_random(state)
        keeps |= bits
    for at in range(count):
        inputs[kept] = inputs[at]
        kept += as_int(keeps >> np.uint64(at) & np.uint64(1))
    return state, kept
