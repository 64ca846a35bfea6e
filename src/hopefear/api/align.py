"""`align`: word links for tokenised sentence pairs."""

from dataclasses import replace

import numpy as np

from hopefear.api.verb import threads_of, verb
from hopefear.errors import InputError, counted
from hopefear.files.clashes import check_outputs
from hopefear.files.lines import is_path
from hopefear.files.parallel_corpus import read_parallel
from hopefear.files.screening import usable_pairs
from hopefear.models.alignment.aligner import align_directions
from hopefear.models.alignment.links import MAX_POSITION, Links, read_pharaoh, write_pharaoh
from hopefear.models.alignment.symmetrize import symmetrize
from hopefear.options.alignment import AlignArguments, AlignerOptions
from hopefear.options.types import Lines
from hopefear.runtime.arrays import Flags, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus, Sentences


@verb(AlignArguments)
def align(arguments: AlignArguments) -> Links:
    """Align words. Item p of the result lists pair p's links as (source, target), from 0.

    `source` and `target` are each a path or a list of sentences, whose tokens stand between ASCII
    white space. Without `target`, `source` holds both sides, as for `train`. With `forward` and
    `reverse`, Pharaoh files or their lines, nothing is trained: they are symmetrised, and checked
    against the corpus if there is one.
    """
    source, target, output = arguments.source, arguments.target, arguments.output
    forward, reverse = arguments.forward, arguments.reverse
    settings, workers = arguments.part(AlignerOptions), threads_of(arguments)
    check_outputs(filter(is_path, (source, target, forward, reverse)), [output])
    if (forward is None) != (reverse is None):
        raise InputError("symmetrising takes both --forward and --reverse")
    pairs = None if source is None else read_parallel(source, target, arguments.columns)
    corpus = None if pairs is None else (Corpus.of(pairs.source), Corpus.of(pairs.target))
    if forward is not None and reverse is not None:
        directions = _read_directions(forward, reverse, corpus, workers)
        links = symmetrize(*directions, settings.symmetrize, workers)
    elif corpus and pairs is not None:
        one, other = corpus
        limit = min(arguments.max_length, MAX_POSITION)
        usable = usable_pairs(one.sentences.lengths, other.sentences.lengths, limit, pairs)
        both = align_directions(_blanked(one, usable), _blanked(other, usable), settings, workers)
        links = both.links(settings.symmetrize, settings.threshold, workers)
    else:
        raise InputError("give a corpus to align, or --forward and --reverse to symmetrise")
    if output is not None:
        write_pharaoh(links, output)
    return links


def _read_directions(
    forward: Lines, reverse: Lines, corpus: tuple[Corpus, Corpus] | None, workers: Workers
) -> tuple[Links, Links]:
    roles = ("forward", forward), ("reverse", reverse)
    names = [str(lines) if is_path(lines) else f"the {role} alignment" for role, lines in roles]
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
