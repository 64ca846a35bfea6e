"""A metric, settled for one task: from text to statistics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hopefear import __version__
from hopefear.arrays import Counts, Ints, split_rows, starts_of
from hopefear.errors import check_choice
from hopefear.metrics.batch import Batch
from hopefear.metrics.error_rates import (
    edit_statistics,
    position_independent_statistics,
    sentence_error_statistics,
)
from hopefear.metrics.ngrams import bleu_statistics, chrf_statistics
from hopefear.metrics.results import Score
from hopefear.metrics.scores import BLEU, CHRF, ERROR_RATE, Scorer
from hopefear.metrics.ter import ter_statistics
from hopefear.parallel import Workers
from hopefear.text.repairs import Repairs
from hopefear.text.store import Texts
from hopefear.text.tokenizers import TOKENIZERS, Tokenizer, suited_tokenizer

_SHARD_BYTES = 1 << 20
_ERRORS = Scorer(ERROR_RATE, sign=-1.0)


@dataclass(frozen=True)
class Definition:
    label: str
    scorer: Scorer
    count: Callable[[Batch], Counts]
    tokenizer: str | None = "none"  # None: the one that suits the references' script
    lowercase: bool = False


METRICS = {
    "bleu": Definition("BLEU", Scorer(BLEU), bleu_statistics, tokenizer=None),
    "chrf": Definition("chrF", Scorer(CHRF), chrf_statistics, tokenizer="char"),
    "ter": Definition("TER", _ERRORS, ter_statistics, lowercase=True),
    "wer": Definition("WER", _ERRORS, edit_statistics),
    "mwer": Definition("mWER", _ERRORS, edit_statistics),
    "cer": Definition("CER", _ERRORS, edit_statistics, tokenizer="char"),
    "per": Definition("PER", _ERRORS, position_independent_statistics),
    "ser": Definition("SER", _ERRORS, sentence_error_statistics),
}


@dataclass(frozen=True)
class Metric:
    definition: Definition
    tokenizer: Tokenizer
    references: Sequence[Texts]  # sets of references, each with one text per sentence
    repairs: Repairs

    @property
    def label(self) -> str:
        return self.definition.label

    def score(self, statistics: Counts) -> Score:
        return Score.of(self.label, self.signature, self.scorer, statistics)

    @property
    def scorer(self) -> Scorer:
        return self.definition.scorer

    @property
    def signature(self) -> str:
        """Every setting behind a score, in the manner of sacreBLEU."""
        parts = [
            self.label,
            f"nrefs:{len(self.references)}",
            f"case:{'lc' if self.tokenizer.lowercase else 'mixed'}",
            f"tok:{self.tokenizer.name}",
        ]
        if self.scorer.kind == BLEU:
            parts.append("smooth:exp")
        if self.tokenizer.name == "char":
            parts.append(f"space:{'yes' if self.tokenizer.count_spaces else 'no'}")
        if self.repairs.markers:
            parts.append("pieces:joined")
        if self.repairs.compose:
            parts.append("unicode:nfc")
        return "|".join([*parts, f"hopefear:{__version__}"])

    def statistics(self, hypotheses: Texts, starts: Ints, workers: Workers) -> Counts:
        """Return a row per hypothesis. Sentence s owns hypotheses starts[s]:starts[s + 1]."""
        sizes = np.add.reduceat(hypotheses.sizes + 1, starts[:-1])
        sizes += sum(references.sizes for references in self.references)
        count = partial(self._count, hypotheses, starts)
        shards = split_rows(starts_of(sizes), _SHARD_BYTES)
        return np.concatenate(workers.map(count, shards, f"counting {self.label}"))

    def _count(self, hypotheses: Texts, starts: Ints, shard: slice) -> Counts:
        starts = starts[shard.start : shard.stop + 1]
        references = [text for each in self.references for text in each.take(shard).encoded()]
        texts = hypotheses.take(slice(starts[0], starts[-1])), Texts.of_bytes(references)
        tokens = [self.tokenizer(self.repairs(each)) for each in texts]
        return self.definition.count(Batch(tokens[0], starts - starts[0], tokens[1]))


@dataclass(frozen=True)
class Scoring:
    """How to score: the options that `score`, `tune` and `compare` share."""

    metric: str = "bleu"
    tokenize: str | None = None  # None: what suits the metric and the references' script
    keyed: bool | None = None  # whether lines open with an id; None: told from the content

    def __post_init__(self) -> None:
        check_choice("metric", self.metric.lower(), METRICS)
        if self.tokenize is not None:
            check_choice("tokeniser", self.tokenize, TOKENIZERS)

    def settle(self, hypotheses: Texts, references: Sequence[Texts]) -> Metric:
        definition, tokenize = METRICS[self.metric.lower()], self.tokenize
        if definition.tokenizer == "char" or tokenize is None:
            tokenize = definition.tokenizer or suited_tokenizer(references[0])
        count_spaces = definition.label == "CER" and suited_tokenizer(references[0]) == "13a"
        tokenizer = Tokenizer(tokenize, definition.lowercase, count_spaces)
        return Metric(definition, tokenizer, references, Repairs.needed(hypotheses, references))
