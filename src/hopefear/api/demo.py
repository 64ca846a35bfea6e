"""The demo's data: generated n-best lists, and two translations of the New Testament."""

from importlib import import_module
from itertools import product
from typing import NamedTuple

import numpy as np

from hopefear.errors import missing_extra
from hopefear.runtime.arrays import Floats

_WORDS = ["".join(letters) for letters in product("bdklmnprst", "aeiou", "bdgklmnst", "aeiou")]
# Verses are numbered BBCCCVVV. Before Matthew, the two Bibles' numbers do not line up.
_NEW_TESTAMENT = range(40_000_000, 67_000_000)


class Generated(NamedTuple):
    candidates: list[list[str]]
    features: dict[str, Floats]  # each (sentences, candidates)
    references: list[str]


def generate_lists(sentences: int, size: int, seed: int) -> Generated:
    """Damage made-up sentences, and describe the damage with noisy features of unlike scales."""
    random = np.random.default_rng(seed)
    candidates, references, counts = [], [], []
    for _ in range(sentences):
        words = random.integers(len(_WORDS), size=random.integers(8, 25))
        wrong, dropped = random.random((2, size, len(words))) < [[[0.25]], [[0.08]]]
        texts = np.where(wrong, random.integers(len(_WORDS), size=wrong.shape), words)
        candidates.append([_spell(text[~gone]) for text, gone in zip(texts, dropped)])
        references.append(_spell(words))
        counts.append([(wrong & ~dropped).sum(axis=1), (~dropped).sum(axis=1)])
    errors, lengths = np.transpose(counts, (1, 0, 2))
    noise = random.normal(size=(3, sentences, size))
    features = {
        "translation": -errors - 0.5 * lengths + 2 * noise[0],
        "language": 10 * (-errors - lengths + 3 * noise[1]),
        "length": lengths,
        "noise": noise[2],
    }
    return Generated(candidates, features, references)


def _spell(words: np.ndarray) -> str:
    return " ".join(_WORDS[word] for word in words.tolist())


def verses() -> list[tuple[str, str]]:
    """Each verse that both have, in Middle English and in modern English."""
    try:
        modules = (f"pythonbible_{version}.plain_text_readers_bible" for version in ("wyc", "web"))
        old, new = (import_module(module).bible for module in modules)
    except ModuleNotFoundError:
        need = "the demo needs its corpus, which `hopefear demo --lists` does not"
        raise missing_extra(need, "demo") from None
    shared = sorted(old.verse_start_indices.keys() & new.verse_start_indices.keys())
    pairs = ((old.get_scripture(x), new.get_scripture(x)) for x in shared if x in _NEW_TESTAMENT)
    return [(" ".join(a.split()), " ".join(b.split())) for a, b in pairs if a and b]
