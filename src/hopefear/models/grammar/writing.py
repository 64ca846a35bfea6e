"""Writing rules in cdec's grammar format."""

from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np

from hopefear.arrays import Ints
from hopefear.models.rules import LINK_BASE, Rules
from hopefear.text.files import FilePath
from hopefear.text.output import writing
from hopefear.text.vocabulary import Sentences, Vocabulary

_BLOCK_ROWS = 1 << 14


def write_grammar(rules: Rules, path: FilePath) -> None:
    """Write the whole file or nothing, compressed if its suffix asks for that.

    Where a word would be read as a separator or a nonterminal, its bars or brackets are entities.
    """
    with writing(path) as file:
        for first in range(0, len(rules), _BLOCK_ROWS):
            rows = np.arange(first, min(first + _BLOCK_ROWS, len(rules)))
            file.write("".join(_lines(rules, rows)).encode())


def _lines(rules: Rules, rows: Ints) -> Iterator[str]:
    sources, targets = rules.sources.select(rows), rules.targets.select(rows)
    source_words = _spell(rules.source_vocabulary, sources)
    target_words = _spell(rules.target_vocabulary, targets) | {-1: "[X,1]", -2: "[X,2]"}
    for source, target, links, scores in zip(
        _lists(sources),
        _lists(targets),
        _lists(rules.links.select(rows)),
        rules.scores[rows].tolist(),
    ):
        gaps = count(1)
        fields = (
            (source_words[word] if word >= 0 else f"[X,{next(gaps)}]" for word in source),
            (target_words[word] for word in target),
            (f"{name}={score + 0:.7g}" for name, score in zip(rules.names, scores)),
            (f"{link // LINK_BASE}-{link % LINK_BASE}" for link in sorted(links)),
        )
        yield f"[X] ||| {' ||| '.join(map(' '.join, fields))}\n"


def _lists(rows: Sentences) -> Iterator[list[int]]:
    items = rows.words.tolist()
    return (items[start:end] for start, end in pairwise(rows.starts.tolist()))


def _spell(vocabulary: Vocabulary, phrases: Sentences) -> dict[int, str]:
    words = np.unique(phrases.words[phrases.words >= 0]).tolist()
    return {word: _escaped(vocabulary[word]) for word in words}


def _escaped(word: str) -> str:
    if word.startswith("[") and word.endswith("]"):
        word = f"&#91;{word[1:-1]}&#93;"
    return word.replace("|||", "&#124;" * 3)
