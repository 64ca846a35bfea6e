"""Beam search for a word's likeliest paths of graphones under the joint n-gram model."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.lm.automaton import LanguageModels, advance, token_of
from hopefear.models.words.graphones import Graphones
from hopefear.runtime.arrays import Int32Array, Ints, Records, longest_row, starts_of
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.text.vocabulary import Sentences

_ITEM = np.dtype(
    [("score", "f8"), ("state", "i4"), ("previous", "i4"), ("graphone", "i4"), ("written", "i4")]
)


class Beam(NamedTuple):
    size: int
    margin: float  # log10


class Paths(NamedTuple):
    """Word w has paths starts[w]:starts[w + 1], likeliest first."""

    graphones: Sentences
    starts: Ints
    reached: Ints  # per word, the letters that were read before no path was left


def best_paths(
    lms: LanguageModels,
    graphones: Graphones,
    words: Sentences,
    beam: Beam,
    targets: Sentences | None = None,
) -> Paths:
    """With `targets`, only the paths that write them. Without, every word has a path."""
    stacks = np.empty((longest_row(words.starts) + 1, beam.size), _ITEM)
    counts, reached = np.empty((2, len(words.starts) - 1), np.int64)
    found = np.empty(beam.size * len(words.words), np.int32)
    required = Sentences.of([]) if targets is None else targets
    _search(lms, graphones, words, required, beam.margin, stacks, found, counts, reached)
    starts = starts_of(words.lengths.repeat(counts))
    return Paths(Sentences(found[: starts[-1]], starts), starts_of(counts), reached)


@kernel
def _search(
    lms: LanguageModels,
    graphones: Graphones,
    words: Sentences,
    targets: Sentences,
    margin: float,
    stacks: Annotated[Records, _ITEM, 2],
    found: Int32Array,
    counts: Ints,
    reached: Ints,
) -> None:
    is_forced, size, end = len(targets.starts) > 1, 0, lms.models[0].end
    for row in range(len(counts)):
        word = words.words[words.starts[row] : words.starts[row + 1]]
        low, high = (targets.starts[row], targets.starts[row + 1]) if is_forced else (0, 0)
        target, root = targets.words[low:high], stacks[0, 0]
        root.score, root.state, root.written = 0.0, lms.models[0].begin, 0
        count, reached[row] = 1, 0
        for at in range(len(word)):
            stack, filled, is_last = stacks[at + 1], 0, at == len(word) - 1
            threshold = -np.inf
            for previous in range(count):
                item = stacks[at, previous]
                # A graphone can only lower a score, and the items are in order.
                if item.score <= threshold:
                    break
                for graphone in range(graphones.starts[word[at]], graphones.starts[word[at] + 1]):
                    written = (
                        _written(graphones, graphone, target, item.written) if is_forced else 0
                    )
                    if written < 0 or (is_last and written < len(target)):
                        continue
                    score, entry = advance(lms, item.state, token_of(lms, 0, graphone))
                    state = as_int(lms.entries[entry].state)
                    score += item.score + (advance(lms, state, end)[0] if is_last else 0.0)
                    if score > threshold:
                        filled = min(filled + 1, len(stack))
                        new = stack[_make_room(stack, filled - 1, score)]
                        new.score, new.state, new.written = score, state, written
                        new.previous, new.graphone = previous, graphone
                        threshold = stack[0].score - margin
                        if filled == len(stack):
                            threshold = max(threshold, stack[filled - 1].score)
            count = filled
            while count and stack[count - 1].score < stack[0].score - margin:
                count -= 1
            reached[row] += count > 0
        counts[row] = count if len(word) or not len(target) else 0
        for path in range(counts[row]):
            place = path
            for at in range(len(word), 0, -1):
                found[size + at - 1] = stacks[at, place].graphone
                place = as_int(stacks[at, place].previous)
            size += len(word)


@inlined
def _make_room(stack: Records, last: int, score: float) -> int:
    """Move the worse items down, over the one at `last`. Return the place that is free."""
    while last and stack[last - 1].score < score:
        stack[last] = stack[last - 1]
        last -= 1
    return last


@inlined
def _written(graphones: Graphones, graphone: int, target: Int32Array, before: int) -> int:
    """How much of the target is written after this graphone, or -1 if it writes anything else."""
    symbols, chunk = graphones.symbols, graphones.chunks[graphone]
    for symbol in symbols.words[symbols.starts[chunk] : symbols.starts[chunk + 1]]:
        if before == len(target) or target[before] != symbol:
            return -1
        before += 1
    return before
