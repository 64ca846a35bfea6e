"""`Reranker`: weights and language models, loaded once for many calls."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from hopefear.api.nbest_inputs import (
    loaded_scorers,
    read_lists,
    with_scores_from_elsewhere,
)
from hopefear.api.pretrained import with_pretrained
from hopefear.api.rankings import Fuser
from hopefear.api.rerank import reading_under
from hopefear.api.verb import constructor, keywords_of, threads_of
from hopefear.errors import InputError, check_at_least, listed, spelling
from hopefear.files.fields import TEXT_FIELDS, find_field
from hopefear.files.lines import is_path, read_as
from hopefear.lists.arrays import by_name, is_frame
from hopefear.lists.candidates import Candidates
from hopefear.lists.listing import Listing
from hopefear.lists.rankings.recognising import are_rankings, holds_rankings
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.reranking import list_best
from hopefear.lists.settings import is_one_file
from hopefear.lists.weight_files import load_weights
from hopefear.lists.weights import Weights
from hopefear.options.lists import RerankArguments, RerankerArguments
from hopefear.options.types import Lines, Nbest

_ALL = 1 << 62
_KEYWORDS = keywords_of(RerankArguments)


class Reranker:
    """Reranks as `rerank` does, without reading weights or models again. Threads may share it."""

    @constructor(RerankerArguments)
    def __init__(self, arguments: RerankerArguments) -> None:
        """`features` maps names to ARPA files, `hf:MODEL`, or functions from texts to scores."""
        weights = None if arguments.weights is None else load_weights(arguments.weights)
        self._arguments, self._fuser = arguments, None
        if are_rankings(arguments, None, weights=weights):
            self._fuser = Fuser.of(arguments, weights)
            self._many = self._fuser.reader.reading
            return
        reading, self._workers = reading_under(weights, arguments), threads_of(arguments)
        reading = with_pretrained(reading, None, self._workers, serves=True)
        self._scorers = loaded_scorers(reading, self._workers)
        self._many = reading
        self._one = replace(reading, id=None, per_sentence=None, format=None, is_one_list=True)

    @property
    def weights(self) -> Weights:
        return self._many.weights or Weights({})

    def rank(
        self,
        candidates: Iterable[Any] | Mapping[str, Any],
        *,
        features: Any = None,
        top: int | None = None,
        source: str | None = None,
    ) -> Listing:
        """Order one list, best first.

        Args:
            candidates: Texts, dictionaries or a data frame; a dictionary that holds the list;
                or for weights that choose among systems, a mapping from their names to texts.
                For a ranking, a mapping from each retriever's name to what it found: pairs of
                a document's id and its score, or a mapping from ids to scores.
            features: Further scores, as a mapping from names to a number per candidate.
            top: How many to return, if not all.
            source: The source or prompt, for pretrained models, if it is not a field.
        """
        with self._calling(top):
            if fuser := self._fuser_for(_is_by_retriever(candidates), features, source):
                return fuser.rank(candidates, top)
            nbest = _as_lists(candidates, self._one)
            reading = self._one if source is None else replace(self._one, sources=source)
            return self._ranked(nbest, reading, features, top or _ALL)

    def rerank(
        self,
        nbest: Nbest,
        *,
        features: Any = None,
        top: int | None = None,
        source: Lines | None = None,
    ) -> Listing:
        """Choose the best of many lists. The arguments are those of `hopefear.rerank`."""
        with self._calling(top), read_as(self._arguments.encoding):
            if fuser := self._fuser_for(holds_rankings(nbest), features, source):
                return fuser.rerank(nbest, top)
            is_told_by_content = is_one_file(nbest) and self._many.format == "systems"
            reading = replace(self._many, format=None) if is_told_by_content else self._many
            reading = reading if source is None else replace(reading, sources=source)
            return self._ranked(nbest, reading, features, top)

    @contextmanager
    def _calling(self, top: int | None) -> Iterator[None]:
        with spelling(_KEYWORDS):
            check_at_least("--top", top, 1)
            yield

    def _fuser_for(self, looks_ranked: bool, features: Any, source: Any) -> Fuser | None:
        """Weights that were written by hand do not say what they are for."""
        fuser = self._fuser
        if fuser is None and looks_ranked and "requires" not in self.weights.settings:
            fuser = Fuser.of(self._arguments, self.weights)
        if fuser and (features is not None or source is not None):
            raise InputError("for rankings, give further scores as another retriever's list")
        return fuser

    def _ranked(
        self, nbest: Nbest, reading: ReaderOptions, features: Any, top: int | None
    ) -> Listing:
        given = {} if features is None else by_name(features)
        if twice := self._scorers.keys() & given.keys():
            raise InputError(f"the reranker computes {listed(twice)} itself; leave it out")
        workers, extra = self._workers, {**self._scorers, **given}
        files = [_with_gaps(each, reading, given) for each in read_lists(nbest, reading, workers)]
        pooled = with_scores_from_elsewhere(files, extra, reading, workers)
        return list_best(pooled, reading, top, workers)


def _is_by_retriever(candidates: Any) -> bool:
    """Whether this maps names to scores by id, or to pairs of an id and a score."""
    if not isinstance(candidates, Mapping) or find_field(map(str, candidates), TEXT_FIELDS):
        return False
    firsts = (
        next(iter(x.items() if isinstance(x, Mapping) else x), ("", 0))
        if isinstance(x, Mapping | list)
        else None
        for x in candidates.values()
    )
    return all(isinstance(x, tuple) and len(x) == 2 and isinstance(x[1], Real) for x in firsts)


def _as_lists(candidates: Any, reading: ReaderOptions) -> Any:
    """Strings are candidates here, and never paths or `|||` lines."""
    if is_frame(candidates):
        return candidates
    if isinstance(candidates, Mapping):
        fields = reading.categorical or sorted(reading.weighted_fields)
        if not fields or not all(isinstance(x, str) for x in candidates.values()):
            return [candidates]
        field, text = fields[0], reading.text or "text"
        return [{field: name, text: each} for name, each in candidates.items()]
    if is_path(candidates) or not (items := list(candidates)):
        raise InputError("`rank` takes a list of one or more candidates")
    return items if isinstance(items[0], Mapping) else [items]


def _with_gaps(found: Candidates, reading: ReaderOptions, given: Mapping[str, Any]) -> Candidates:
    """A score that may be missing can be missing from all of a few candidates."""
    assert reading.weights is not None
    if not reading.lenient:
        return found
    present = set(map(str.lower, [*found.features.names, *given]))
    absent = [x for x in reading.weights.settings.get("may_lack", ()) if x.lower() not in present]
    if not absent:
        return found
    gaps = np.full((len(absent), len(found.texts)), np.nan)
    return replace(found, features=found.features.with_columns(absent, gaps))
