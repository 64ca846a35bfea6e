"""Graphones (Bisani and Ney 2008): a letter together with the chunk of symbols that it writes."""

from typing import NamedTuple

import numpy as np

from hopefear.runtime.arrays import Int32Array, Ints, starts_of
from hopefear.runtime.hashing import hash_rows, number_distinct
from hopefear.text.vocabulary import Sentences


class Graphones(NamedTuple):
    """Letter l has graphones starts[l]:starts[l + 1]. A path has one for each letter of a word.

    The last letter stands for any unknown one. Its one graphone writes nothing.
    """

    starts: Ints
    letters: Int32Array
    chunks: Int32Array
    symbols: Sentences  # of each chunk; the first is empty


def graphones_of(
    words: Sentences, targets: Sentences, lengths: Int32Array, letters: int
) -> tuple[Graphones, Sentences]:
    """`lengths` are those of each letter's chunk. Also return each word's path."""
    written = Sentences(targets.words, starts_of(lengths))
    (spoken,) = lengths.nonzero()
    numbers, firsts = number_distinct(hash_rows(*written.select(spoken)))
    chunks = np.zeros(len(lengths), np.int64)
    chunks[spoken] = numbers + 1
    symbols = written.select(spoken[firsts])
    count = len(firsts) + 1
    keys = np.append(words.words.astype(np.int64) * count + chunks, letters * count)
    distinct, paths = np.unique(keys, return_inverse=True)
    owners, kinds = (x.astype(np.int32) for x in np.divmod(distinct, count))
    starts = owners.searchsorted(np.arange(letters + 2))
    graphones = Graphones(
        starts, owners, kinds, symbols._replace(starts=np.append(0, symbols.starts))
    )
    return graphones, words._replace(words=paths[:-1].astype(np.int32))
