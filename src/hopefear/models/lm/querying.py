"""Scoring whole sentences with an ARPA model."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from hopefear.errors import warn
from hopefear.files.lines import Block, peeked
from hopefear.models.lm.arpa_reader import parse_arpa
from hopefear.models.lm.automaton import LanguageModels, advance, build_language_models, token_of
from hopefear.models.lm.ngrams import UNSEEN
from hopefear.runtime.arrays import Flags, Floats
from hopefear.runtime.kernel import as_int, kernel
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer
from hopefear.text.vocabulary import UNKNOWN, Corpus, Sentences, split_tokens

_MOST_UNSEEN = 0.3  # of the words
_WORDS_TO_JUDGE = 1000
# Of an n-gram, unless it is a tag such as <s> or [noise].
_FIRST_WORD = re.compile(r"^[ \t]*-?\d\S*[ \t]+([^\s<\[]\S*)", re.MULTILINE)


def sentence_scores(
    source: str, blocks: Iterator[Block], texts: Texts, tokenizer: Tokenizer, workers: Workers
) -> Floats:
    """The log10 probability of each text and its end, as KenLM's `query` gives it."""
    first, blocks = peeked(blocks)
    corpus = Corpus.of(_spelt(texts, tokenizer, tokenizer.lowercase and _is_in_capitals(first)))
    ngrams = parse_arpa(source, blocks, workers, corpus)
    words = ngrams.vocabulary.find(corpus.vocabulary.texts)
    _warn_of_unseen(source, (words == UNKNOWN)[corpus.sentences.words])
    return scores_of(build_language_models([ngrams], words[None], [-1]), 0, corpus.sentences)


def scores_of(lms: LanguageModels, model: int, sentences: Sentences) -> Floats:
    """The log10 probability of each sentence and its end, under one of the models."""
    scores = np.empty(len(sentences.starts) - 1)
    _score(lms, model, sentences, scores)
    return scores


class SentenceScorer:
    """Gives `sentence_scores` for any texts, and so keeps the whole model. Threads may share it."""

    def __init__(
        self, source: str, blocks: Iterator[Block], tokenizer: Tokenizer, workers: Workers
    ) -> None:
        first, blocks = peeked(blocks)
        ngrams = parse_arpa(source, blocks, workers)
        own_words = np.arange(len(ngrams.vocabulary), dtype=np.int32)
        self._models = build_language_models([ngrams], own_words[None], [-1])
        self._source, self._vocabulary, self._tokenizer = source, ngrams.vocabulary, tokenizer
        self._in_capitals = tokenizer.lowercase and _is_in_capitals(first)
        self._unseen = np.empty(0, bool)

    def __call__(self, texts: Iterable[str]) -> Floats:
        tokens, starts = split_tokens(_spelt(Texts.of(texts), self._tokenizer, self._in_capitals))
        words = self._vocabulary.find(tokens)
        if len(self._unseen) < _WORDS_TO_JUDGE:
            # One short list may well have many unseen words, so the first calls are judged as one.
            self._unseen = unseen = np.append(self._unseen, words == UNKNOWN)
            if len(unseen) >= _WORDS_TO_JUDGE:
                _warn_of_unseen(self._source, unseen)
        scores = np.empty(len(starts) - 1)
        _score(self._models, 0, Sentences(np.maximum(words, np.int32(UNSEEN)), starts), scores)
        return scores


def _spelt(texts: Texts, tokenizer: Tokenizer, in_capitals: bool) -> Texts:
    texts = tokenizer.normalized(texts)
    return Texts.of(map(str.upper, texts)) if in_capitals else texts


def _warn_of_unseen(source: str, is_unseen: Flags) -> None:
    if np.count_nonzero(is_unseen) > _MOST_UNSEEN * len(is_unseen):
        warn(
            f"{source} lacks {is_unseen.mean():.0%} of the candidates' words; "
            "it must have their case and their tokens; see --lowercase and --strip-punctuation"
        )


def _is_in_capitals(sample: Block) -> bool:
    """Such a model, as LibriSpeech's is, would know no word in lower case."""
    words = _FIRST_WORD.findall(sample.data.decode())
    return sum(map(str.isupper, words)) > 10 * sum(map(str.islower, words))


@kernel
def _score(lms: LanguageModels, number: int, sentences: Sentences, scores: Floats) -> None:
    model = lms.models[number]
    for row in range(len(scores)):
        state, total = as_int(model.begin), 0.0
        for word in sentences.words[sentences.starts[row] : sentences.starts[row + 1]]:
            score, entry = advance(lms, state, token_of(lms, number, word))
            state, total = as_int(lms.entries[entry].state), total + score
        scores[row] = total + advance(lms, state, model.end)[0]
