"""Hope and fear on a forest, under a gain that adds over edges (Tromble et al. 2008).

An n-gram that crosses edges is counted with the boundary words of each tail's best derivation.
"""

import numpy as np

from hopefear.metrics.scores import BLEU_ORDER
from hopefear.runtime.arrays import Floats, Hashes, Int32Array, Int32Matrix
from hopefear.runtime.hashing import EMPTY_HASH, add_number, hash_windows, is_among
from hopefear.runtime.kernel import inlined, kernel
from hopefear.search.forest import LEFT, NO_TAIL, Forest, inside_through

# A node keeps its first and last words, and between them a mark if it has more.
_SIDE, _ELIDED = BLEU_ORDER - 1, -9
_KEPT = 2 * _SIDE + 1


def ngram_keys(references: list[Int32Array]) -> Hashes:
    """The sorted hashes of all n-grams of one sentence's references."""
    keys = [hash_windows(words, n, 1) for words in references for n in range(1, BLEU_ORDER + 1)]
    return np.unique(np.append(np.concatenate(keys), np.uint64(0)))


def with_gains(forest: Forest, scores: Floats, ngrams: Hashes, thetas: Floats) -> Floats:
    """Add thetas[0] for each word to the edges' scores, and thetas[n] for each matching n-gram."""
    boundaries = np.empty((len(forest.nodes), _KEPT + 1), np.int32)
    longest = (forest.rules["last"] - forest.rules["first"]).max() + 2 * _KEPT
    scores, inside = scores.copy(), np.empty(len(forest.nodes))
    line = np.empty((2, longest), np.int32)
    _add_gains(forest, ngrams, thetas, scores, inside, boundaries, line)
    return scores


@kernel
def _add_gains(
    forest: Forest,
    ngrams: Hashes,
    thetas: Floats,
    scores: Floats,
    inside: Floats,
    boundaries: Int32Matrix,
    line: Int32Matrix,
) -> None:
    """A row of `boundaries` ends with its length. `line` has an edge's words and their symbols."""
    for node in range(len(forest.nodes)):
        inside[node] = -np.inf
        for edge in range(forest.nodes[node].first, forest.nodes[node].last):
            words = line[0, : _lay_out(forest, edge, boundaries, line)]
            scores[edge] += _gain(words, line[1], ngrams, thetas)
            if inside_through(forest, scores, inside, edge) > inside[node]:
                inside[node] = inside_through(forest, scores, inside, edge)
                size = boundaries[node, _KEPT] = min(len(words), _KEPT)
                for at in range(size):
                    boundaries[node, at] = words[at if at < _SIDE else at - size]
                if size == _KEPT:
                    boundaries[node, _SIDE] = _ELIDED


@inlined
def _lay_out(forest: Forest, number: int, boundaries: Int32Array, line: Int32Array) -> int:
    edge, size = forest.edges[number], 0
    for symbol in forest.symbols[forest.rules[edge.rule].first : forest.rules[edge.rule].last]:
        tail = edge.left if symbol == LEFT else edge.right
        for at in range(1 if symbol >= 0 else 0 if tail == NO_TAIL else boundaries[tail, _KEPT]):
            line[0, size], line[1, size] = symbol if symbol >= 0 else boundaries[tail, at], symbol
            size += 1
    return size


@inlined
def _gain(words: Int32Array, symbols: Int32Array, ngrams: Hashes, thetas: Floats) -> float:
    gain = 0.0
    for start in range(len(words)):
        gain += thetas[0] * (symbols[start] >= 0)
        key = EMPTY_HASH
        for end in range(start, min(start + BLEU_ORDER, len(words))):
            key = add_number(key, words[end])
            if not is_among(ngrams, key):
                break
            # What lies within one tail was counted there.
            gain += thetas[end - start + 1] * (symbols[end] >= 0 or symbols[end] != symbols[start])
    return gain
