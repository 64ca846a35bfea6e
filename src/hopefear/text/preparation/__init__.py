"""The text side of a model: raw text to the tokens that it knows, and its output to raw text.

Target tokens are reversible, since output is made of them. Source tokens are only looked up, so
they lose whatever would make one word look like several: joiners, initial capitals and
typographic variants.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self

from numpy.typing import NDArray

from hopefear.runtime.arrays import split_rows, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.characters import normalised
from hopefear.text.letter_case import lowered
from hopefear.text.preparation.casing import Casing, InitialCase, counts_inside_sentences
from hopefear.text.preparation.notation import JOINER, SPACE, Tokenised
from hopefear.text.preparation.splitter import Splitter
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Vocabulary

_SHARD_BYTES = 2 << 20
_ONE_THREAD = Workers(1)
_PLAIN_FORMS = str.maketrans({"’": "'", "‐": "-", "‑": "-", "\xad": None})

# Some lines, with their source sentences where those are known.
_Shard = tuple[Texts, Texts | None]


@dataclass(frozen=True)
class Preparation:
    """One language's tokeniser and casing. The default is for text that is already tokenised.

    `sources`, wherever it occurs, holds the raw source sentence of each text. A model trained on
    text such as verses, which may begin in mid-sentence, takes the first letter's case from it.
    """

    splitter: Splitter = field(default_factory=Splitter)
    casing: Casing | None = None
    keeps_capitals: bool = False  # as a source, it tells `FILE` from `file`

    @classmethod
    def learn(
        cls, texts: Texts, tokenize: str | None, workers: Workers, sources: Texts | None = None
    ) -> Self:
        """Learn the target side."""
        splitter = Splitter.learn(texts, tokenize)
        initial_case = InitialCase.learn(texts, sources) if splitter.name == "spaced" else None
        if initial_case is None:
            return cls(splitter)
        task = partial(_count_cases, splitter)
        counts = workers.map_in_processes(task, _shards(texts, None), "truecasing")
        return cls(splitter, Casing.of_counts(initial_case, counts))

    @classmethod
    def learn_source(cls, texts: Texts, tokenize: str | None) -> Self:
        """Learn the source side, which needs no casing."""
        splitter = Splitter.learn(texts, tokenize)
        return cls(splitter, keeps_capitals=splitter.name not in ("none", "char"))

    def encode(
        self, texts: Texts, sources: Texts | None = None, workers: Workers = _ONE_THREAD
    ) -> Texts:
        """Return target tokens, between ASCII spaces."""
        return self._tokenised(self._target_shard, texts, sources, workers)

    def encode_terms(self, terms: Texts) -> Texts:
        """As `encode`, for texts that do not begin a sentence and so keep their case."""
        return Preparation(self.splitter).encode(terms)

    def decode(self, texts: Texts, sources: Texts | None = None) -> Texts:
        """Undo `encode`, except that runs of ASCII white space have become one space."""
        if self.splitter.name == "none":
            return self.splitter.normalised(texts)
        tokens = Tokenised.of(texts)
        return self.splitter.join(self.casing.restore(tokens, sources) if self.casing else tokens)

    def encode_source(self, texts: Texts, workers: Workers = _ONE_THREAD) -> Texts:
        """Return source tokens, between ASCII spaces."""
        return self._tokenised(self._source_shard, texts, None, workers)

    def source_and_originals(self, texts: Texts) -> tuple[Texts, Texts]:
        """As `encode_source`; and for each of its tokens, what to output if that is unknown."""
        if self.splitter.name == "none":
            return (self.splitter.normalised(texts),) * 2
        originals, tokens = self._source_tokens(texts)
        return tokens.joined(), originals.joined()

    def _source_tokens(self, texts: Texts) -> tuple[Tokenised, Tokenised]:
        """Return the tokens as they were written, and as they are looked up."""
        tokens = self.splitter.split(texts)
        if self.splitter.name == "char":
            return tokens, tokens
        plain = list(map(_plain_or_capitals if self.keeps_capitals else _plain, tokens.spellings))
        tokens = tokens.only(tokens.per_token(map(bool, plain)))
        return tokens, tokens.respelled(plain)

    def _target_shard(self, shard: _Shard) -> Texts:
        texts, sources = shard
        tokens = self.splitter.split(texts)
        return (self.casing.truecase(tokens, sources) if self.casing else tokens).joined()

    def _source_shard(self, shard: _Shard) -> Texts:
        return self._source_tokens(shard[0])[1].joined()

    def _tokenised(
        self, task: Callable[[_Shard], Texts], texts: Texts, sources: Texts | None, workers: Workers
    ) -> Texts:
        if self.splitter.name == "none" or not len(texts):
            return self.splitter.normalised(texts)
        return Texts.joined(workers.map_in_processes(task, _shards(texts, sources), "tokenising"))

    def stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return settings fit for JSON, and arrays by name."""
        settings: dict[str, Any] = {"splitter": asdict(self.splitter)}
        settings |= {"keeps_capitals": True} if self.keeps_capitals else {}
        if self.casing is None:
            return settings, {}
        settings |= {"openings": asdict(self.casing.initial_case), "dotted_i": self.casing.dotted_i}
        settings |= {"fixes_opening": True} if self.casing.fixes_opening else {}
        return settings, dict(vars(self.casing.usually_lower))

    @classmethod
    def restored(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Undo `stored`. The arrays may be mapped from disk, and are not read."""
        splitter = Splitter(**settings["splitter"])
        if "openings" not in settings:
            return cls(splitter, keeps_capitals=settings.get("keeps_capitals", False))
        initial_case = InitialCase(**settings["openings"])
        casing = Casing(initial_case, settings["dotted_i"], Vocabulary(**arrays))
        return cls(splitter, replace(casing, fixes_opening=settings.get("fixes_opening", False)))


def _shards(texts: Texts, sources: Texts | None) -> list[_Shard]:
    parts = split_rows(starts_of(texts.sizes), _SHARD_BYTES)
    if len(parts) == 1:
        return [(texts, sources)]
    return [(texts.take(x).compacted(), sources and sources.take(x).compacted()) for x in parts]


def _count_cases(splitter: Splitter, shard: _Shard) -> dict[str, int]:
    return counts_inside_sentences(splitter.split(shard[0]))


def _plain(token: str) -> str:
    """A token as it is looked up. Spaces of any kind become nothing."""
    if token.isascii():
        return token.lower()
    piece = normalised("NFKC", token.strip(JOINER)).translate(_PLAIN_FORMS)
    return "" if piece == SPACE else "".join(lowered(piece, dotted_i=False).split())


def _plain_or_capitals(token: str) -> str:
    plain = _plain(token)
    return plain.upper() if len(plain) > 1 and token.isupper() else plain
