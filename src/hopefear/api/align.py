"""`align`: word links for tokenised sentence pairs."""

from dataclasses import replace
from typing import Any

import numpy as np

from hopefear.api.options import check_all_taken, take
from hopefear.api.surroundings import its_encoding, within
from hopefear.errors import InputError, check_at_least, counted
from hopefear.files.clashes import check_outputs
from hopefear.files.corpora.sheet import Columns
from hopefear.files.lines import FilePath, is_path
from hopefear.files.parallel_corpus import Lines, read_parallel
from hopefear.files.screening import usable_pairs
from hopefear.models.alignment import aligner
from hopefear.models.alignment.links import MAX_POSITION, Links
from hopefear.models.alignment.pharaoh import read_pharaoh, write_pharaoh
from hopefear.models.alignment.symmetrize import symmetrize
from hopefear.options.alignment import AlignerOptions
from hopefear.runtime.arrays import Flags, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus, Sentences


@within(its_encoding)
def align(
    source: Lines | None = None,
    target: Lines | None = None,
    *,
    output: FilePath | None = None,
    forward: Lines | None = None,
    reverse: Lines | None = None,
    max_length: int = 1000,
    columns: Columns = None,
    **options: Any,
) -> Links:
    """Align words. Item p of the result lists pair p's links as (source, target), from 0.

    Args:
        source: A path, or a list of sentences. Tokens stand between ASCII white space.
        target: Likewise. Without it, `source` holds both sides, as for `train`.
        output: A Pharaoh file to write, compressed if its suffix asks for that.
        forward: A Pharaoh file or its lines, in which each target word chose one source word.
        reverse: The other direction. With these two, nothing is trained: they are symmetrised,
            and checked against the corpus if there is one.
        max_length: A pair with more tokens on either side gets no links.
        options: The fields of `AlignerOptions`, as on the command line; `threads`; and `progress`, to
            show long work.
    """
    settings, workers = take(AlignerOptions, options), take(Workers, options)
    check_all_taken(options)
    check_at_least("--max-length", max_length, 1)
    check_outputs(filter(is_path, (source, target, forward, reverse)), [output])
    if (forward is None) != (reverse is None):
        raise InputError("symmetrising takes both --forward and --reverse")
    pairs = None if source is None else read_parallel(source, target, columns)
    corpus = None if pairs is None else (Corpus.of(pairs.source), Corpus.of(pairs.target))
    if forward is not None and reverse is not None:
        directions = _read_directions(forward, reverse, corpus, workers)
        links = symmetrize(*directions, settings.symmetrize, workers)
    elif corpus and pairs is not None:
        one, other = corpus
        limit = min(max_length, MAX_POSITION)
        usable = usable_pairs(one.sentences.lengths, other.sentences.lengths, limit, pairs)
        links = aligner.align(_blanked(one, usable), _blanked(other, usable), settings, workers)
    else:
        raise InputError("give a corpus to align, or --forward and --reverse to symmetrise")
    if output is not None:
        write_pharaoh(links, output)
    return links


def _read_directions(
    forward: Lines, reverse: Lines, corpus: tuple[Corpus, Corpus] | None, workers: Workers
) -> tuple[Links, Links]:
    names = [
        str(lines) if is_path(lines) else f"the {role} alignment"
        for role, lines in (("forward", forward), ("reverse", reverse))
    ]
    files = list(zip((forward, reverse), names))
    one, other = workers.map(lambda x: read_pharaoh(x[0], corpus, x[1]), files, "reading")
    # Blank lines at the end of the longer file are an editor's.
    rows = slice(0, min(len(one), len(other)))
    one, other = (x if x.starts[rows.stop] < x.starts[-1] else x.part(rows) for x in (one, other))
    if len(one) != len(other):
        raise InputError(
            f"{names[0]} has {counted(len(one), 'line')} but {names[1]} has "
            f"{counted(len(other), 'line')}; both must align the same sentence pairs"
        )
    return one, other


def _blanked(corpus: Corpus, usable: Flags) -> Corpus:
    """Empty the other sentences, so that every pair keeps its line."""
    lengths = corpus.sentences.lengths
    words = corpus.sentences.words[np.repeat(usable, lengths)]
    return replace(corpus, sentences=Sentences(words, starts_of(lengths * usable)))
