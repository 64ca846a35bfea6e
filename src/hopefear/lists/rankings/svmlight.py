"""SVMlight's format, as LETOR, RankLib and search engines' feature logs have it."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from hopefear.errors import line_error, quoted
from hopefear.files.decimals import parse_numbers
from hopefear.files.lines import Block, peeked
from hopefear.files.token_lines import TokenLines
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.lists.rankings.hits import Hits
from hopefear.runtime.arrays import owners_of
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts

MAX_FEATURES = 2000
_COMMENT = re.compile(rb"#.*")
_NAMED = re.compile(rb"\bdoc_?id\s*[=:]\s*(\S+)", re.IGNORECASE)
_LAYOUT = "`grade qid:QUERY 1:VALUE 2:VALUE ...`"


def read_svmlight(blocks: Iterator[Block], workers: Workers) -> Iterator[Hits]:
    """A document is named in its comment, or else by its line number."""
    sample, blocks = peeked(blocks)
    parse = partial(_parsed, b"#" in sample.data and _opens_with_names(sample))
    yield from workers.stream(parse, blocks, f"reading {sample.source}")


def _opens_with_names(sample: Block) -> bool:
    """First words of comments that repeat within a query are remarks, not names."""
    hits = _parsed(True, sample)
    return len(set(zip(hits.queries.tolist(), hits.documents))) > 0.9 * len(hits.queries)


def _parsed(by_first_word: bool, block: Block) -> Hits:
    data = _COMMENT.sub(b"", block.data) if b"#" in block.data else block.data
    lines = TokenLines.of(Block(block.source, block.first_line, data.replace(b":", b" ")))
    tokens, firsts = lines.tokens, lines.starts[:-1]
    # Every second token ends at a colon.
    has_colon = np.frombuffer(data, np.uint8)[tokens.ends] == ord(":")
    owners = owners_of(lines.starts)
    places = np.arange(len(tokens)) - firsts[owners]
    is_sound = (lines.lengths % 2 == 1) & (lines.lengths >= 3)
    is_sound[owners[has_colon != (places % 2 == 1)]] = False
    if is_sound.all():
        is_sound = tokens.take(firsts + 1).hashes() == Texts.of(["qid"]).hashes()
    if not is_sound.all():
        number = int(lines.numbers[is_sound.argmin()])
        found = quoted(block.lines()[number - block.first_line])
        raise line_error(block.source, number, f"expected {_LAYOUT} but found {found}")
    (numeric,) = ((places != 1) & (places != 2)).nonzero()
    values = np.zeros(len(tokens))
    values[numeric] = parse_numbers(tokens.take(numeric))
    lines.check_tokens(np.abs(values) <= MAX_MAGNITUDE, "is not a finite number")
    is_index = has_colon & (places > 1)
    is_whole = (values == np.rint(values)) & (values >= 0) & (values <= MAX_FEATURES)
    lines.check_tokens(is_whole | ~is_index, f"is no feature's number from 0 to {MAX_FEATURES:,}")
    (entries,) = is_index.nonzero()
    indexes = values[entries].astype(np.int64)
    is_used = np.bincount(indexes) > 0
    dense = np.zeros((np.count_nonzero(is_used), len(lines)))
    dense[(is_used.cumsum() - 1)[indexes], owners[entries]] = values[entries + 1]
    return Hits(
        block.source,
        lines.numbers,
        *tokens.take(firsts + 2).distinct(),
        _documents(block, lines.numbers.tolist(), by_first_word),
        dict(zip(map(str, np.flatnonzero(is_used)), dense)),
        values[firsts],
        "svmlight",
    )


def _documents(block: Block, numbers: list[int], by_first_word: bool) -> Texts:
    if b"#" not in block.data:
        return Texts.of_lines("\n".join([*map(str, numbers), ""]).encode())
    lines, names = block.data.split(b"\n"), []
    for number in numbers:
        comment = lines[number - block.first_line].partition(b"#")[2]
        named, words = _NAMED.search(comment), comment.split(None, 1) if by_first_word else []
        names.append(named[1] if named else words[0] if words else b"%d" % number)
    return Texts.of_bytes(names)
