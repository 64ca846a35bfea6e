"""Scoring whole sentences with an ARPA model."""

import re
from collections.abc import Iterator

import numpy as np

from hopefear.errors import warn
from hopefear.files.lines import Block, peeked
from hopefear.models.lm.arpa_reader import parse_arpa
from hopefear.models.lm.automaton import LanguageModels, advance, build_language_models, token_of
from hopefear.runtime.arrays import Floats, read_only
from hopefear.runtime.kernel import as_int, kernel
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer
from hopefear.text.vocabulary import UNKNOWN, Corpus, Sentences

_MOST_UNSEEN = 0.3  # of the words
# Of an n-gram, unless it is a tag such as <s> or [noise].
_FIRST_WORD = re.compile(r"^[ \t]*-?\d\S*[ \t]+([^\s<\[]\S*)", re.MULTILINE)


def sentence_scores(
    source: str, blocks: Iterator[Block], texts: Texts, tokenizer: Tokenizer, workers: Workers
) -> Floats:
    """The log10 probability of each text and its end, as KenLM's `query` gives it."""
    first, blocks = peeked(blocks)
    texts = tokenizer.normalized(texts)
    if tokenizer.lowercase and _is_in_capitals(first):
        texts = Texts.of(map(str.upper, texts))
    corpus = Corpus.of(texts)
    ngrams = parse_arpa(source, blocks, workers, corpus)
    words = ngrams.vocabulary.find(corpus.vocabulary.texts)
    unseen = np.count_nonzero((words == UNKNOWN)[corpus.sentences.words])
    if unseen > _MOST_UNSEEN * len(corpus.sentences.words):
        warn(
            f"{source} lacks {unseen / len(corpus.sentences.words):.0%} of the candidates' words; "
            "it must have their case and their tokens; see --lowercase and --strip-punctuation"
        )
    scores = np.empty(len(corpus))
    _score(read_only(build_language_models([ngrams], words[None], [-1])), corpus.sentences, scores)
    return scores


def _is_in_capitals(sample: Block) -> bool:
    """Such a model, as LibriSpeech's is, would know no word in lower case."""
    words = _FIRST_WORD.findall(sample.data.decode())
    return sum(map(str.isupper, words)) > 10 * sum(map(str.islower, words))


@kernel
def _score(lms: LanguageModels, sentences: Sentences, scores: Floats) -> None:
    model = lms.models[0]
    for row in range(len(scores)):
        state, total = as_int(model.begin), 0.0
        for word in sentences.words[sentences.starts[row] : sentences.starts[row + 1]]:
            score, entry = advance(lms, state, token_of(lms, 0, word))
            state, total = as_int(lms.entries[entry].state), total + score
        scores[row] = total + advance(lms, state, model.end)[0]
