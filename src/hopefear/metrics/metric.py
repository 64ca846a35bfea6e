"""A metric, settled for one task: from text to statistics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from hopefear import __version__
from hopefear.errors import InputError
from hopefear.files.trn import Transcripts, has_markup
from hopefear.metrics.batch import Batch
from hopefear.metrics.error_rates import (
    edit_statistics,
    position_independent_statistics,
    sentence_error_statistics,
)
from hopefear.metrics.networks import Networks
from hopefear.metrics.ngrams import bleu_statistics, chrf_statistics
from hopefear.metrics.ranking import RankingMetric
from hopefear.metrics.scores import BLEU, CHRF, ERROR_RATE, Score, Scorer
from hopefear.metrics.ter import ter_statistics
from hopefear.options.scoring import RANKING_METRICS, ScoringOptions
from hopefear.runtime import storage
from hopefear.runtime.arrays import Int32Array, Ints, split_rows, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.repairs import Repairs
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer, suited_tokenizer
from hopefear.text.words import Tokens

_SHARD_BYTES = 1 << 20
_ERRORS = Scorer(ERROR_RATE, sign=-1.0)


@dataclass(frozen=True)
class Definition:
    label: str
    scorer: Scorer
    count: Callable[[Batch], Int32Array]
    tokenizer: str | None = "none"  # None: the one that suits the references' script
    lowercase: bool = False
    as_sacrebleu: bool = False  # so characters that nobody sees count, as they do there
    reads_markup: bool = False  # sclite's optional words and alternations


METRICS = {
    "bleu": Definition("BLEU", Scorer(BLEU), bleu_statistics, tokenizer=None, as_sacrebleu=True),
    "chrf": Definition("chrF", Scorer(CHRF), chrf_statistics, tokenizer="char", as_sacrebleu=True),
    "ter": Definition("TER", _ERRORS, ter_statistics, lowercase=True, as_sacrebleu=True),
    "wer": Definition("WER", _ERRORS, edit_statistics, reads_markup=True),
    "mwer": Definition("mWER", _ERRORS, edit_statistics, reads_markup=True),
    "cer": Definition("CER", _ERRORS, edit_statistics, tokenizer="char", reads_markup=True),
    "per": Definition("PER", _ERRORS, position_independent_statistics),
    "ser": Definition("SER", _ERRORS, sentence_error_statistics, reads_markup=True),
}


@dataclass(frozen=True)
class Metric:
    definition: Definition
    tokenizer: Tokenizer
    references: Sequence[Texts]  # sets of references, each with one text per sentence
    repairs: Repairs
    has_markup: bool = False  # the references are trn, and either side has sclite's markup

    @classmethod
    def of(cls, options: ScoringOptions, hypotheses: Texts, references: Sequence[Texts]) -> Self:
        """Settle what the options leave open, by these texts."""
        definition = metric_named(str(options.metric or "bleu"))
        tokenize = options.tokenize
        if definition.tokenizer == "char" or tokenize is None:
            tokenize = definition.tokenizer or suited_tokenizer(references[0])
        if (spaced := options.spaces) is None:
            spaced = suited_tokenizer(references[0]) == "13a"
        lowercase = options.lowercase or definition.lowercase
        count_spaces = spaced and definition.label == "CER"
        tokenizer = Tokenizer(tokenize, lowercase, options.strip_punctuation, count_spaces)
        repairs, sets = Repairs.needed(hypotheses, references), [hypotheses, *references]
        if not definition.as_sacrebleu:
            repairs = repairs.for_error_rates(sets, lowercase)
        is_trn = any(isinstance(each, Transcripts) for each in references)
        marked = is_trn and any(map(has_markup, sets))
        return cls(definition, tokenizer, references, repairs, marked)

    @property
    def label(self) -> str:
        return self.definition.label

    def score(self, hypotheses: Texts, workers: Workers) -> Score:
        """Score one hypothesis per sentence. WER also counts its errors by kind."""
        metric = self
        if self.has_edits:
            count = partial(edit_statistics, substitutions=True)
            metric = replace(self, definition=replace(self.definition, count=count))
        statistics = metric.statistics(hypotheses, np.arange(len(hypotheses) + 1), workers)
        score = Score.of(self.label, self.signature, self.scorer, statistics)
        return replace(score, edits=_edits(statistics)) if self.has_edits else score

    @property
    def has_edits(self) -> bool:
        return self.label.endswith("WER")

    def tokenize(self, texts: Texts) -> Tokens:
        return self.tokenizer(self.repairs(texts))

    @property
    def scorer(self) -> Scorer:
        return self.definition.scorer

    @property
    def aligns_as_sclite(self) -> bool:
        return self.has_markup and self.definition.reads_markup

    @property
    def signature(self) -> str:
        """Every setting behind a score, in the manner of sacreBLEU."""
        lowercase = "lc-tr" if "I" in self.repairs.capitals else "lc"
        parts = [
            self.label,
            f"nrefs:{len(self.references)}",
            f"case:{lowercase if self.tokenizer.lowercase else 'mixed'}",
            f"tok:{self.tokenizer.name}",
        ]
        if self.tokenizer.strip_punctuation:
            parts.append("punct:no")
        if self.scorer.kind == BLEU:
            parts.append("smooth:exp")
        if self.tokenizer.name == "char":
            parts.append(f"space:{'yes' if self.tokenizer.count_spaces else 'no'}")
        if self.repairs.markers:
            parts.append("pieces:joined")
        if self.repairs.compose:
            parts.append("unicode:nfc")
        if self.repairs.drop_invisible:
            parts.append("invisible:no")
        if self.aligns_as_sclite:
            parts.append("align:sclite")
        return "|".join([*parts, f"hopefear:{__version__}"])

    def statistics(self, hypotheses: Texts, starts: Ints, workers: Workers) -> Int32Array:
        """Return a row per hypothesis. Sentence s owns hypotheses starts[s]:starts[s + 1]."""
        sizes = np.add.reduceat(hypotheses.sizes + 1, starts[:-1])
        sizes += sum(references.sizes for references in self.references)
        count = partial(self._count, hypotheses, starts)
        shards = split_rows(starts_of(sizes), _SHARD_BYTES)
        counted = workers.stream(count, shards, f"counting {self.label}")
        return storage.joined(list(storage.spilling(counted)))

    def _count(self, hypotheses: Texts, starts: Ints, shard: slice) -> Int32Array:
        starts = starts[shard.start : shard.stop + 1]
        references = [text for each in self.references for text in each.take(shard).encoded()]
        texts = hypotheses.take(slice(starts[0], starts[-1])), Texts.of_bytes(references)
        tokens = [self.tokenize(each) for each in texts]
        batch = Batch(tokens[0], starts - starts[0], tokens[1])
        if self.aligns_as_sclite:
            ours, theirs = (Networks.of(self.repairs(each), self.tokenizer) for each in texts)
            batch = replace(batch, networks=(ours, theirs))
        return self.definition.count(batch)


def _edits(statistics: Int32Array) -> dict[str, int]:
    length, words, errors, _, swaps = statistics.sum(axis=0).tolist()
    insertions = (errors - swaps + length - words) // 2
    deletions = errors - swaps - insertions
    edits = {"substitutions": swaps, "insertions": insertions, "deletions": deletions}
    return edits | {"words": words}


def metric_named(name: str) -> Definition:
    if RankingMetric.parse(name):
        raise InputError(f"--metric {name} is for rankings of documents, not for texts")
    if name.lower() not in METRICS:
        choices = ", ".join([*METRICS, *RANKING_METRICS]).replace("@K", "@10")
        raise InputError(f"unknown metric {name.lower()!r}; choose from {choices}")
    return METRICS[name.lower()]


def pinned(options: ScoringOptions, texts: Texts) -> dict[str, Any]:
    """The options that decide a score, with those that the script decides made explicit."""
    tokenizer = Metric.of(options, texts, [texts]).tokenizer
    return {
        "metric": options.metric,
        "tokenize": tokenizer.name,
        "lowercase": options.lowercase,
        "strip_punctuation": options.strip_punctuation,
        "spaces": tokenizer.count_spaces,
    }
