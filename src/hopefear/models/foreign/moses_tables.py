"""Reading Moses' phrase and reordering tables."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, warn
from hopefear.files.lines import Block, read_blocks
from hopefear.files.token_lines import TokenLines
from hopefear.models.rules import LINK_BASE, MAX_PHRASE_WORDS, ORIENTATIONS, Rules
from hopefear.options.types import FilePath
from hopefear.runtime.arrays import Hashes, Singles, owners_of, places_in_rows, starts_of
from hopefear.runtime.hashing import index_of, rows_in
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus, Sentences

_LOWEST_LOG = -100.0
_MIXER = np.uint64(0xBF58476D1CE4E5B9)


class TableFile(NamedTuple):
    path: FilePath
    names: list[str]  # of its scores
    columns: list[int]  # where they go


class _PhraseBlock(NamedTuple):
    keys: Hashes  # of the phrase pairs
    scores: Singles
    sources: Corpus
    targets: Corpus
    links: Sentences


def read_moses_tables(phrases: TableFile, reordering: TableFile | None, workers: Workers) -> Rules:
    parse = partial(_phrases, len(phrases.names))
    parts = workers.map(parse, read_blocks(phrases.path), "reading phrases")
    if not sum(len(part.keys) for part in parts):
        raise InputError(f"{phrases.path} has no phrases")
    keys, scores, sources, targets, links = zip(*parts)
    source, target = Corpus.joined(sources), Corpus.joined(targets)
    return Rules(
        source.vocabulary,
        target.vocabulary,
        source.sentences,
        target.sentences,
        Sentences.joined(links),
        phrases.names,
        np.concatenate(scores),
        _reordering(reordering, np.concatenate(keys), workers),
    )


def _phrases(width: int, block: Block) -> _PhraseBlock:
    source, target, scores, links, _, sparse = TokenLines.of(block).fields(6)
    values = _logarithms(scores, width)
    source.check(source.lengths > 0, "the source phrase is empty")
    longest = np.maximum(source.lengths, target.lengths)
    source.check(longest <= MAX_PHRASE_WORDS, f"a phrase has over {MAX_PHRASE_WORDS} words")
    sparse.check(sparse.lengths == 0, "sparse scores cannot be imported; use `tune --decoder`")
    inner = read_links(links, source, target)
    return _PhraseBlock(pair_keys(source, target), values, source.corpus(), target.corpus(), inner)


def _reordering(table: TableFile | None, phrases: Hashes, workers: Workers) -> Singles:
    """A pair that the table lacks scores zero."""
    scores = np.zeros((len(phrases), 2 * ORIENTATIONS if table else 0), np.float32)
    if table is None:
        return scores
    index = index_of(phrases)
    task = partial(_orientations, len(table.names))
    for keys, values in workers.stream(task, read_blocks(table.path), "reading reordering"):
        rows = rows_in(index, keys)
        scores[rows[rows >= 0, None], table.columns] = values[rows >= 0]
    if not scores.any():
        warn(f"{table.path} has none of the phrase table's pairs")
    return scores[rows_in(index, phrases)]


def _orientations(width: int, block: Block) -> tuple[Hashes, Singles]:
    source, target, scores = TokenLines.of(block).fields(3)
    return pair_keys(source, target), _logarithms(scores, width)


def _logarithms(scores: TokenLines, width: int) -> Singles:
    layout = f"`source ||| target ||| scores` with {counted(width, 'score')}"
    scores.check(scores.lengths == width, f"expected {layout}, as the configuration says")
    values = scores.values()
    scores.check_tokens((values >= 0) & (values < np.inf), "is not a probability")
    logarithms: Singles = np.log(values.clip(min=np.exp(_LOWEST_LOG))).astype(np.float32)
    return logarithms.reshape(-1, width)


def pair_keys(source: TokenLines, target: TokenLines) -> Hashes:
    """Hash the words with their sides and places, so that spacing does not matter."""
    keys = np.zeros(len(source), np.uint64)
    for side, lines in enumerate((source, target)):
        places = places_in_rows(lines.starts)
        mixed = (lines.tokens.hashes() ^ (2 * places + side).astype(np.uint64)) * _MIXER
        np.add.at(keys, owners_of(lines.starts), (mixed ^ mixed >> np.uint64(32)) * _MIXER)
    return keys


def read_links(field: TokenLines, source: TokenLines, target: TokenLines) -> Sentences:
    """Old tables have counts in this field, or alignments of another form. Those are skipped."""
    numbers, distinct = field.tokens.distinct()
    pairs = np.array([_link(text) for text in distinct], np.int64).reshape(-1, 2)[numbers]
    lines, is_link = owners_of(field.starts), pairs[:, 0] >= 0
    inside = (pairs[:, 0] < source.lengths[lines]) & (pairs[:, 1] < target.lengths[lines])
    field.check_tokens(inside | ~is_link, "links a word beyond the end of its phrase")
    links = (pairs[is_link] @ [LINK_BASE, 1]).astype(np.int32)
    return Sentences(links, starts_of(np.bincount(lines[is_link], minlength=len(field))))


def _link(text: str) -> tuple[int, int]:
    left, _, right = text.partition("-")
    is_link = left.isdecimal() and right.isdecimal() and len(text) < 12
    return (int(left), int(right)) if is_link else (-1, -1)
