"""From a word-aligned corpus to scored phrase pairs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from hopefear.errors import InputError
from hopefear.models.alignment.links import Links
from hopefear.models.phrases.counting import AlignedCorpus, PairCounts, Templates, count_pairs
from hopefear.models.phrases.lexicon import Lexicon
from hopefear.models.phrases.omissions import Omissions
from hopefear.models.phrases.scoring import Totals, score_pairs
from hopefear.models.phrases.settings import PhraseSettings
from hopefear.models.phrases.sides import Side, lay_out, positions_by_word
from hopefear.models.phrases.spans import Spans, inner_links
from hopefear.models.phrases.tallies import shared
from hopefear.models.rules import ORIENTATIONS, Rules
from hopefear.runtime import storage
from hopefear.runtime.arrays import Int32Array, split_rows, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.preparation.notation import surface
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer
from hopefear.text.vocabulary import Corpus, Vocabulary

_WORDS_PER_SHARD = 15_000


def extract_phrases(
    source: Corpus,
    target: Corpus,
    alignments: Sequence[Links],
    settings: PhraseSettings,
    workers: Workers,
    classes: tuple[Int32Array, Int32Array] | None = None,
) -> Rules:
    """Extract and score every phrase pair that an alignment allows.

    Several alignments of the corpus are pooled: a pair's count is its mean over them. `classes`
    holds a class for each source word and for each target word, which templates need. Omissions
    come last.
    """
    counts_pieces = "pieces" in settings.features
    corpus = _aligned_corpus(source, target, alignments, classes, counts_pieces, workers)
    count = partial(count_pairs, corpus, settings)
    counted = workers.stream(count, _shards(corpus.source), "extracting phrases", anywhere=True)
    shards = _with_shared_totals(list(storage.spilling(counted)), workers)

    totals, omissions = Totals.of(shards), Omissions.of(corpus, "omissions" in settings.features)
    score = partial(score_pairs, corpus, settings, totals)
    sources = Spans.joined([*(Spans.of(shard.sources) for shard in shards), omissions.sources])
    targets = Spans.joined([*(Spans.of(shard.targets) for shard in shards), omissions.targets])
    names, rules = settings.score_names, len(sources.firsts)
    scores = storage.zeros((rules, len(names)), np.float32)
    reordering = storage.zeros((rules, 2 * ORIENTATIONS * settings.reordering), np.float32)
    done = 0
    scored = workers.stream(score, _drained(shards), "scoring phrases")
    for shard_scores, shard_reordering in scored:
        rows = slice(done, done := done + len(shard_scores))
        scores[rows], reordering[rows] = shard_scores, shard_reordering
    scores[done:] = omissions.scores(names)
    reordering[done:] = np.log(totals.orientations)[: reordering.shape[1]]
    links, *sides = workers.together(
        lambda: storage.spilled(inner_links(corpus.source, sources, targets)),
        lambda: storage.spilled(sources.phrases(corpus.source.words)),
        lambda: storage.spilled(targets.phrases(corpus.target.words)),
    )
    vocabularies = source.vocabulary, target.vocabulary
    return Rules(*vocabularies, sides[0], sides[1], links, names, scores, reordering)


def _aligned_corpus(
    source: Corpus,
    target: Corpus,
    alignments: Sequence[Links],
    classes: tuple[Int32Array, Int32Array] | None,
    counts_pieces: bool,
    workers: Workers,
) -> AlignedCorpus:
    if not any(len(links.sources) for links in alignments):
        raise InputError("the alignment has no links, so there are no phrases to extract")
    sides = lay_out(source.sentences, target.sentences, alignments)
    labels = classes and (sides[0].relabelled(classes[0]), sides[1].relabelled(classes[1]))
    pieces = _running_pieces(sides[1], target.vocabulary) if counts_pieces else None
    return AlignedCorpus(*sides, Lexicon.of(*sides, workers), len(alignments), labels, pieces)


def _running_pieces(target: Side, vocabulary: Vocabulary) -> Int32Array:
    """BLEU cuts words at signs, so a penalty on words alone would not control its length."""
    pieces = Tokenizer("13a")(Texts.of(map(surface, vocabulary))).lengths
    return starts_of((target.relabelled(pieces.astype(np.int32)) - 1).clip(0)).astype(np.int32)


def _shards(source: Side) -> list[Int32Array]:
    """Group the positions of the source so that all those of a word stay together."""
    starts, positions = positions_by_word(source.words, source.words.max() + 1)
    runs = split_rows(starts.astype(np.int64), _WORDS_PER_SHARD)
    return [positions[starts[words.start] : starts[words.stop]] for words in runs]


def _with_shared_totals(shards: list[PairCounts], workers: Workers) -> list[PairCounts]:
    """A target phrase, or a template, may occur in any shard."""
    by_target = shared([shard.by_target for shard in shards], workers)
    shards = [shard._replace(by_target=tally) for shard, tally in zip(shards, by_target)]
    if templates := [shard.templates for shard in shards if shard.templates]:
        kinds = (shared(tallies, workers) for tallies in zip(*templates))
        shards = [x._replace(templates=Templates(*own)) for x, *own in zip(shards, *kinds)]
    return shards


def _drained(shards: list[PairCounts]) -> Iterator[PairCounts]:
    """Free each shard's counts, so that they and the scores never both fill memory."""
    while shards:
        yield shards.pop(0)
