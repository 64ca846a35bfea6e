"""Graphones (Bisani and Ney 2008): a letter together with the chunk of symbols that it writes."""

from typing import NamedTuple

import numpy as np

from hopefear.runtime.arrays import Flags, Int32Array, Ints, starts_of
from hopefear.runtime.hashing import hash_rows, number_distinct
from hopefear.text.vocabulary import Sentences


class Graphones(NamedTuple):
    """Letter l has graphones starts[l]:starts[l + 1]. A path has one for each letter of a word.

    The last letter stands for any unknown one. Its one graphone writes nothing.
    """

    starts: Ints
    letters: Int32Array
    chunks: Int32Array
    changes: Flags  # whether it writes anything but its own letter
    symbols: Sentences  # of each chunk; the first is empty


def graphones_of(
    words: Sentences, targets: Sentences, lengths: Int32Array, same: Int32Array
) -> tuple[Graphones, Sentences]:
    """`lengths` and `same` are as for `chunk_lengths`. Also return each word's path."""
    written = Sentences(targets.words, starts_of(lengths))
    (spoken,) = lengths.nonzero()
    numbers, firsts = number_distinct(hash_rows(*written.select(spoken)))
    chunks = np.zeros(len(lengths), np.int64)
    chunks[spoken] = numbers + 1
    symbols = written.select(spoken[firsts])
    symbols = symbols._replace(starts=np.append(0, symbols.starts))
    count, unknown = len(firsts) + 1, len(same)
    keys = np.append(words.words.astype(np.int64) * count + chunks, unknown * count)
    distinct, paths = np.unique(keys, return_inverse=True)
    letters, kinds = (x.astype(np.int32) for x in np.divmod(distinct, count))
    writes = symbols.select(kinds[:-1].astype(np.int64))
    is_copy = writes.lengths == 1
    is_copy[is_copy] = writes.words[writes.starts[:-1][is_copy]] == same[letters[:-1][is_copy]]
    starts = letters.searchsorted(np.arange(unknown + 2))
    graphones = Graphones(starts, letters, kinds, np.append(~is_copy, False), symbols)
    return graphones, words._replace(words=paths[:-1].astype(np.int32))
