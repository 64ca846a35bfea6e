"""Reading a language model from an ARPA file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from hopefear.errors import InputError, line_error, quoted
from hopefear.files.lines import Block, filled_lines, read_blocks
from hopefear.files.token_lines import TokenLines
from hopefear.models.lm.arpa_lines import IMPOSSIBLE, Level, read_level
from hopefear.models.lm.linking import check_once, linked
from hopefear.models.lm.ngram_counts import with_markers
from hopefear.models.lm.ngrams import MARKERS, UNSEEN, Ngrams
from hopefear.options.models import MAX_ORDER
from hopefear.options.types import FilePath
from hopefear.runtime.arrays import Int32Array, Records
from hopefear.runtime.hashing import hash_windows, index_of, number_distinct, rows_in
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, Vocabulary

_COUNT = re.compile(r"\s*ngram\s+([0-9]{1,9})\s*=\s*([0-9]{1,18})\s*")
_BACKSLASH = re.compile(rb"\\.*\n")
_KENLM_BINARY, _IRSTLM_BINARY = b"mmap lm ", (b"blmt", b"Qblmt")
# IRSTLM's own text forms look like ARPA below this line, but their numbers mean other things.
_IRSTLM_TEXT = re.compile(rb"^[ \t]*(iARPA|qARPA)(?:[ \t0-9]*)\r?$", re.MULTILINE)
_FROM_IRSTLM = "convert it with IRSTLM's `compile-lm --text=yes`, unless it is quantised"


def is_arpa(sample: Block) -> bool:
    return bool(re.search(rb"^\s*\\data\\\s*$", sample.data, re.MULTILINE))


def binary_fault(path: FilePath) -> str | None:
    """What is wrong with a file that is a binarised language model."""
    if not Path(path).is_file():
        return None
    with Path(path).open("rb") as file:
        magic = file.read(len(_KENLM_BINARY))
    fault = f"{path} is a binarised language model; give its ARPA file"
    if magic.startswith(_IRSTLM_BINARY):
        return f"{fault}, or {_FROM_IRSTLM}"
    return fault if magic == _KENLM_BINARY else None


def text_blocks(path: FilePath) -> Iterator[Block]:
    """The blocks of a file that may be a language model."""
    if fault := binary_fault(path):
        raise InputError(fault)
    return read_blocks(path)


def read_arpa(path: FilePath, workers: Workers) -> Ngrams:
    return parse_arpa(str(path), text_blocks(path), workers)


def parse_arpa(
    source: str, blocks: Iterable[Block], workers: Workers, text: Corpus | None = None
) -> Ngrams:
    """Given a `text`, keep only the n-grams that it has, so a model of any size can score it."""
    sections = _sections(source, blocks)
    announced: Counter[int] = Counter()
    first_sections = []
    for order, block in sections:
        if order == 0:
            announced.update(_announced_counts(block))
            continue
        first_sections.append((order, block))
        if order > 1:
            break
    vocabulary, index = _vocabulary([block for order, block in first_sections if order == 1])
    wanted = {} if text is None else _ngrams_of(text, vocabulary, max(announced, default=0))
    found: Counter[int] = Counter()
    parts: dict[int, list[Level]] = {}
    task = partial(_read, index, wanted)
    for count, level in workers.stream(task, chain(first_sections, sections), f"reading {source}"):
        found[level.words.shape[1]] += count
        parts.setdefault(level.words.shape[1], []).append(level)
    _check_counts(source, announced, +found)
    levels = [Level(*map(np.concatenate, zip(*parts.pop(order)))) for order in sorted(+found)]
    levels[0] = _unigram_level(source, vocabulary, levels[0])
    return linked(source, vocabulary, levels, workers)


def _sections(source: str, blocks: Iterable[Block]) -> Iterator[tuple[int, Block]]:
    """Yield runs of lines with their order, which is 0 for the counts."""
    order = None
    for title, block in chain.from_iterable(map(_at_headings, blocks)):
        if title == "\\end\\" and order is not None:
            return
        if title == "\\data\\" and order is None:
            order = 0
        elif title and order is not None:
            order += 1
            if title != f"\\{order}-grams:" or order > MAX_ORDER:
                problem = f"expected \\{order}-grams: or \\end\\ but found {quoted(title)}"
                raise line_error(source, block.first_line - 1, problem)
        if order is not None:
            yield order, block
        elif form := _IRSTLM_TEXT.search(block.data):
            raise InputError(f"{source} is {form[1].decode()}, not ARPA; {_FROM_IRSTLM}")
    if order is None:
        raise InputError(f"{source} has no \\data\\ line, so it is not an ARPA language model")
    raise InputError(f"{source} has no \\end\\ line, so it is truncated; copy it again")


def _at_headings(block: Block) -> Iterator[tuple[str, Block]]:
    """Cut a block at the lines that begin with a backslash. Each part comes with its heading."""
    data, title, start, line = block.data, "", 0, block.first_line
    for found in _BACKSLASH.finditer(data) if b"\\" in data else ():
        line_start = data.rfind(b"\n", 0, found.start()) + 1
        if not data[line_start : found.start()].strip():
            yield title, Block(block.source, line, data[start:line_start])
            line += data.count(b"\n", start, found.end())
            title, start = found[0].decode().strip(), found.end()
    yield title, Block(block.source, line, data[start:])


def _announced_counts(block: Block) -> dict[int, int]:
    counts = {}
    for number, line in filled_lines([block]):
        if not (match := _COUNT.fullmatch(line)):
            problem = f"expected `ngram N=COUNT` but found {quoted(line)}"
            raise line_error(block.source, number, problem)
        if int(match[1]) > MAX_ORDER:
            problem = f"order {match[1]} is above the limit of {MAX_ORDER}"
            raise line_error(block.source, number, problem)
        counts[int(match[1])] = int(match[2])
    return counts


def _vocabulary(unigrams: list[Block]) -> tuple[Vocabulary, Records]:
    """Also return the index of its words. As in KenLM, <unk> may be in capitals."""
    parts = [x.tokens.take(x.starts[:-1][x.lengths > 1] + 1) for x in map(TokenLines.of, unigrams)]
    words = Texts.joined([Texts.of(MARKERS), *parts])
    keys, capitals = words.hashes(), Texts.of([MARKERS[UNSEEN].upper()]).hashes()[0]
    if keys[UNSEEN] not in keys[len(MARKERS) :]:
        keys[UNSEEN] = capitals
    firsts = number_distinct(keys)[1]
    return Vocabulary.of(words.take(firsts)), index_of(keys[firsts])


def _ngrams_of(text: Corpus, vocabulary: Vocabulary, longest: int) -> dict[int, Records]:
    """An index for each order above the first."""
    numbers = vocabulary.find(text.vocabulary.texts)
    numbers[numbers < len(MARKERS)] = UNSEEN
    words = with_markers(text.sentences._replace(words=numbers[text.sentences.words]))
    windows = ((order, hash_windows(words, order, 1)) for order in range(2, longest + 1))
    return {order: index_of(keys[number_distinct(keys)[1]]) for order, keys in windows}


def _read(
    vocabulary: Records, wanted: dict[int, Records], section: tuple[int, Block]
) -> tuple[int, Level]:
    """Also return how many n-grams there were before any were dropped."""
    order, block = section
    level = read_level(block, order, vocabulary)
    if order not in wanted:
        return len(level.lines), level
    keys = hash_windows(level.words.ravel(), order, order)
    return len(level.lines), level.keeping(rows_in(wanted[order], keys) >= 0)


def _check_counts(source: str, announced: Counter[int], found: Counter[int]) -> None:
    for order in sorted({*announced, *found}):
        if announced[order] != found[order]:
            raise InputError(
                f"{source} announces {announced[order]:,} {order}-grams but lists "
                f"{found[order]:,}; estimate or copy it again"
            )
    if not found or len(found) < max(found):
        raise InputError(f"{source} has no {min({*range(1, MAX_ORDER)} - {*found})}-grams")


def _unigram_level(source: str, vocabulary: Vocabulary, listed: Level) -> Level:
    """Put word w in row w."""
    check_once(source, listed)
    values = np.full((len(vocabulary), 2), np.nan, np.float32)
    values[UNSEEN], values[listed.words[:, 0]] = (IMPOSSIBLE, 0), listed.values
    if (missing := np.isnan(values[:, 0])).any():
        marker = MARKERS[missing.argmax()]
        raise InputError(f"{source} has no 1-gram {marker}; estimate it with sentence ends")
    words: Int32Array = np.arange(len(values), dtype=np.int32)[:, None]
    return Level(words, values, listed.lines)
