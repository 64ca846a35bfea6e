"""Reading grammars in cdec's and Joshua's text format."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, listed
from hopefear.files.lines import Block, read_blocks
from hopefear.files.token_lines import TokenLines
from hopefear.lists.features import Features
from hopefear.models.foreign.moses_tables import pair_keys, read_links
from hopefear.models.grammar.settings import GAP, MAX_GAPS
from hopefear.models.rules import MAX_PHRASE_WORDS, Rules
from hopefear.options.types import FilePath
from hopefear.runtime.arrays import Hashes, Int32Array, Singles, owners_of
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, Sentences, split_tokens

MAX_SCORES = 200
_NONTERMINAL = re.compile(r"\[(?:([^\],]+),)?([0-9]+)\]|\[([^\],]+)\]")
_LAYOUT = "expected `[X] ||| source ||| target ||| features`"


class UnnamedScores(NamedTuple):
    """How scores without names are named: by a prefix and their number."""

    prefix: str
    sign: float
    counts_named: bool  # whether a value's number counts the named ones before it


class _RuleBlock(NamedTuple):
    keys: Hashes
    sources: Corpus
    targets: Corpus
    gaps: tuple[Int32Array, Int32Array]  # per symbol of each side: its nonterminal, or 0
    links: Sentences
    names: list[str]
    scores: Singles


def read_grammars(files: Sequence[tuple[FilePath, UnnamedScores]], workers: Workers) -> Rules:
    """A rule that several files give alike, as per-sentence grammars do, is kept once."""
    blocks = ((block, unnamed) for path, unnamed in files for block in read_blocks(path))
    parts = workers.map(_read, blocks, "reading rules")
    names = list(dict.fromkeys(chain(*(part.names for part in parts))))
    where = listed(path for path, _ in files)
    if not sum(len(part.keys) for part in parts):
        raise InputError(f"there are no rules in {where}")
    _check_dense(where, len(names))
    scores = np.concatenate(list(map(partial(_widened, names), parts)))
    keys = np.concatenate([part.keys for part in parts])
    Features.of_columns(names, scores.T).mix_into(keys)
    kept = number_distinct(keys)[1]
    source, target = map(Corpus.joined, zip(*((part.sources, part.targets) for part in parts)))
    sides = []
    for side, corpus in enumerate((source, target)):
        gaps = np.concatenate([part.gaps[side] for part in parts])
        words = np.where(gaps, gaps, corpus.sentences.words)
        sides.append(corpus.sentences._replace(words=words).select(kept))
    links = Sentences.joined([part.links for part in parts])
    none = np.empty((len(kept), 0), "f4")
    symbols = sides[0], sides[1], links.select(kept)
    return Rules(source.vocabulary, target.vocabulary, *symbols, names, scores[kept], none)


def _check_dense(where: str, names: int) -> None:
    if names > MAX_SCORES:
        raise InputError(
            f"{where} has over {MAX_SCORES} feature names, and sparse scores cannot be imported; "
            "use `hopefear tune --decoder`"
        )


def _widened(names: list[str], part: _RuleBlock) -> Singles:
    scores = np.zeros((len(part.keys), len(names)), np.float32)
    # One name may be both written out and given to unnamed values.
    for name, column in zip(part.names, part.scores.T):
        scores[:, names.index(name)] += column
    return scores


def _read(shard: tuple[Block, UnnamedScores]) -> _RuleBlock:
    lines = TokenLines.of(shard[0])
    first_bytes = lines.tokens.array[lines.tokens.starts[lines.starts[:-1]]]
    lines = lines.take(np.flatnonzero(first_bytes != ord("#")))
    head, source, target, features, links = lines.fields(5)
    has_target = lines.lengths > head.lengths + source.lengths + 1
    lines.check((head.lengths == 1) & (source.lengths > 0) & has_target, _LAYOUT)
    labels, distinct = head.tokens.distinct()
    is_x = np.array([label == "[X]" for label in distinct], np.bool_)[labels]
    head.check_tokens(is_x, "is not [X], the one label that hopefear has; use `tune --decoder`")
    longest = np.maximum(source.lengths, target.lengths)
    lines.check(longest <= MAX_PHRASE_WORDS, f"a rule has over {MAX_PHRASE_WORDS} symbols")
    sides = source.corpus(), target.corpus()
    gaps = _gaps(source, target, sides)
    inner = read_links(links, source, target)
    return _RuleBlock(pair_keys(source, target), *sides, gaps, inner, *_scores(features, shard[1]))


def _gaps(
    source: TokenLines, target: TokenLines, sides: tuple[Corpus, Corpus]
) -> tuple[Int32Array, Int32Array]:
    indices = [
        np.array([_index(word) for word in side.vocabulary], np.int32)[side.sentences.words]
        for side in sides
    ]
    is_gap, rules = indices[0] != 0, len(source)
    arities = np.bincount(owners_of(source.starts)[is_gap], minlength=rules)
    source.check(arities <= MAX_GAPS, f"a rule has over {MAX_GAPS} nonterminals")
    source.check(source.lengths > np.minimum(arities, 1), "a rule is only a nonterminal")
    places = is_gap.cumsum() - (arities.cumsum() - arities).repeat(source.lengths)
    in_order = ~is_gap | (indices[0] == places) | (indices[0] == -1)
    source.check_tokens(in_order, "must be [X], or [X,1] and then [X,2]")
    is_valid = (indices[1] >= 0) & (indices[1] <= MAX_GAPS)
    target.check_tokens(is_valid, "must be [1], [2], [X,1] or [X,2]")
    for index in range(1, MAX_GAPS + 1):
        uses = np.bincount(owners_of(target.starts)[indices[1] == index], minlength=rules)
        target.check(uses == (arities >= index), "the two sides differ in their nonterminals")
    return (GAP * is_gap).astype(np.int32), -indices[1]


def _index(word: str) -> int:
    """0 for a terminal, -1 for a bare [X], and a number too high for another label."""
    if not (match := word[0] == "[" and _NONTERMINAL.fullmatch(word)):
        return 0
    if (match[1] or match[3] or "X") != "X" or len(match[2] or "") > 1:
        return MAX_GAPS + 1
    return int(match[2] or -1) or MAX_GAPS + 1


def _split_at_semicolons(field: TokenLines) -> TokenLines:
    """cdec takes them for spaces."""
    starts, ends = field.tokens.starts, field.tokens.ends
    marks = np.flatnonzero(field.tokens.array == ord(";"))
    if (starts.searchsorted(marks, "right") == ends.searchsorted(marks, "right")).all():
        return field
    # The number parser reads one byte past a token.
    spaced = Texts.of(f"{field.text(line)} ".replace(";", " ") for line in range(len(field)))
    return TokenLines(field.source, field.numbers, *split_tokens(spaced))


def _scores(field: TokenLines, unnamed: UnnamedScores) -> tuple[list[str], Singles]:
    field = _split_at_semicolons(field)
    tokens, rules = field.tokens, owners_of(field.starts)
    signs = np.append(-1, np.flatnonzero(tokens.array == ord("=")))
    signs = signs[signs.searchsorted(tokens.ends) - 1]
    is_named = signs > tokens.starts
    numbers = Texts(tokens.data, np.where(is_named, signs + 1, tokens.starts), tokens.ends)
    values = TokenLines(field.source, field.numbers, numbers, field.starts).values()
    field.check_tokens(np.abs(values) < np.finfo(np.float32).max, "is not finite")
    named, names = Texts(tokens.data, tokens.starts[is_named], signs[is_named]).distinct()
    before = np.append(0, (~is_named | unnamed.counts_named).cumsum())
    columns = before[:-1] - before[field.starts[:-1]].repeat(field.lengths)
    width = columns[~is_named].max(initial=-1) + 1
    columns[is_named] = width + named
    _check_dense(field.source, width + len(names))
    scores = np.zeros((len(field), width + len(names)), np.float32)
    scores[rules, columns] = np.where(is_named, values, unnamed.sign * values)
    return [*(f"{unnamed.prefix}{at}" for at in range(width)), *names], scores
