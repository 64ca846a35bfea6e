"""The Pharaoh format: a line per sentence pair, with links such as `0-0 2-1`, source first."""

import re
from collections.abc import Iterator

import numpy as np

from hopefear.errors import line_error, quoted
from hopefear.files.output import writing
from hopefear.files.parallel_corpus import read_lines
from hopefear.models.alignment.links import MAX_POSITION, Links
from hopefear.options.types import FilePath, Lines
from hopefear.runtime.arrays import owners_of, split_rows
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus

_LINK = re.compile(r"([0-9]{1,5})-([0-9]{1,5})")
_LINKS_PER_BLOCK = 1 << 16


def read_pharaoh(
    lines: Lines, corpus: tuple[Corpus, Corpus] | None = None, role: str = "the alignment"
) -> Links:
    """Read a file or a list of strings. Given the corpus, check that the links fit it."""
    read = read_lines(lines, role)
    tokens = Corpus.of(read.trimmed(len(corpus[0])) if corpus else read.texts)
    words = tokens.sentences.words
    pairs = owners_of(tokens.sentences.starts)
    ends = np.empty((2, len(tokens.vocabulary)), np.int32)
    for word, text in enumerate(tokens.vocabulary):
        match = _LINK.fullmatch(text)
        if not match or max(map(int, match.groups())) > MAX_POSITION:
            problem = f"{quoted(text)} is not a link; expected two word positions, such as 2-1"
            raise line_error(read.source, pairs[np.argmax(words == word)] + 1, problem)
        ends[:, word] = match.groups()
    links = Links.of(len(tokens), pairs, ends[0, words], ends[1, words])
    if corpus:
        links.check_fit(corpus[0].sentences.lengths, corpus[1].sentences.lengths, read.source)
    return links


def write_pharaoh(links: Links, path: FilePath) -> None:
    """Write the whole file or nothing, compressed if its suffix asks for that."""
    with writing(path) as file:
        file.writelines(pharaoh_blocks(links))


def pharaoh_blocks(links: Links) -> Iterator[bytes]:
    size = int(max(links.sources.max(initial=0), links.targets.max(initial=0))) + 1
    # A link is two pieces: the source, after a space unless it begins the line, then the rest.
    forms = ("{}", " {}", "-{}")
    pieces = Texts.of([*(form.format(number) for form in forms for number in range(size)), "\n"])
    for part in map(links.part, split_rows(links.starts, _LINKS_PER_BLOCK)):
        spaced = np.diff(part.pairs, prepend=-1) == 0
        chosen = np.stack([part.sources + size * spaced, part.targets + 2 * size], 1).ravel()
        yield pieces.take(np.insert(chosen, 2 * part.starts[1:], 3 * size)).compacted().data[:]
