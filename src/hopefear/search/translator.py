"""A model, ready to translate."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from hopefear.errors import InputError, check_at_least, check_between
from hopefear.lists.features import Features
from hopefear.lists.weights import Weights, check_weights_fit, match_names
from hopefear.models.model import Model
from hopefear.models.sparse_templates import FAMILIES, has_classes, templates_named
from hopefear.models.sparse_weights import is_sparse
from hopefear.options.search import MAX_NBEST, SearchOptions
from hopefear.options.types import FilePath
from hopefear.runtime.parallel import Workers
from hopefear.search.decoding import Decoding, expect_decoding
from hopefear.search.glossary import Glossary
from hopefear.search.matches import matches_first, sources_with_matches
from hopefear.search.second_pass.weights import DECODER
from hopefear.search.source import Sources, check_lengths, cut_into_shards
from hopefear.search.translations import Translation, Translations, Wanted, first_pass
from hopefear.text.store import Texts

if TYPE_CHECKING:
    from hopefear.files.documents.drafts import FileTranslation
    from hopefear.search.second_pass.ranking import SecondPass

Result = TypeVar("Result")

_MBR_DERIVATIONS = 200


class Translator:
    """It prints nothing, and any number of threads may share it."""

    files: Iterable[FilePath] = ()  # those that it was loaded from, which no output may replace

    def __init__(
        self,
        model: Model,
        workers: Workers,
        weights: Weights | None = None,
        search: Mapping[str, Any] | None = None,
        glossary: Glossary | None = None,
        sparse: str | Iterable[str] = (),
        second_pass: "SecondPass | None" = None,
    ) -> None:
        """`search` replaces decoding options of the model's, and `sparse` adds templates."""
        self.workers, self.glossary, self.second_pass = workers, glossary, second_pass
        if not model.transducer:
            expect_decoding(model.kind, workers.cores)
        self.weights = weights_for(model, weights)
        decoding = Decoding(model, np.empty(0), SearchOptions(**{**model.search, **(search or {})}))
        templates = templates_named(sparse)
        if model.word_classes is None and any(map(has_classes, templates)):
            problem = "the model has no word classes for these --sparse templates"
            raise InputError(f"{problem}; give them to `train`, which then finds classes")
        self.decoding = decoding.with_weights(self.weights, templates)
        self.model = self.decoding.model

    @property
    def names(self) -> list[str]:
        """Of the features that its translations have."""
        return list(self.second_pass.weights) if self.second_pass else self.model.layout.names

    @overload
    def translate(self, text: str) -> Translation: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str]) -> list[Translation]: ...
    def translate(self, text: str | Iterable[str]) -> Translation | list[Translation]:
        """Translate a sentence, or each of several."""
        best = [each[0] for each in self._lists(text, Wanted(traces=True))]
        return best[0] if isinstance(text, str) else best

    @overload
    def nbest(self, text: str, count: int, distinct: bool = True) -> list[Translation]: ...  # type: ignore[overload-overlap]
    @overload
    def nbest(
        self, text: Iterable[str], count: int, distinct: bool = True
    ) -> list[list[Translation]]: ...
    def nbest(self, text: str | Iterable[str], count: int, distinct: bool = True) -> Any:
        """List the best translations of a sentence, or of each of several."""
        check_between("count", count, 1, MAX_NBEST)
        lists = self._lists(text, Wanted(int(count), bool(distinct), True, is_list=True))
        return lists[0] if isinstance(text, str) else lists

    def translate_file(
        self,
        source: FilePath,
        output: FilePath,
        *,
        language: str | None = None,
        plain: bool = False,
        encoding: str | None = None,
    ) -> "FileTranslation":
        """Translate lines of text, or fill in what is untranslated in a PO or XLIFF file.

        `language` is what the model writes, for a file that does not say. `plain` takes any input
        for text.
        """
        from hopefear.search.file_translation import translate_file

        return translate_file(self, source, output, language, plain, encoding)

    def all_weights(self, top: int | None = None, match: str = "") -> Weights:
        """The dense weights, then in place of the sparse sums their parts, heaviest first."""
        check_at_least("top", top, 0)
        by_name = {x: self.weights[x] for x in self.model.layout.names if x not in FAMILIES}
        if sparse := self.model.sparse:
            values = sparse.weighted(self.weights)
            names = sparse.names
            rows = np.argsort(-np.abs(values), kind="stable")
            rows = rows[[match in name for name in names.take(rows)]] if match else rows
            by_name |= zip(names.take(rows[:top]), values[rows[:top]].tolist())
        return replace(self.weights, by_name=by_name)

    def batches(
        self,
        task: Callable[[Translations, int], Result],
        wanted: Wanted,
        lines: Texts,
        name: str,
        first_line: int = 1,
    ) -> Iterable[Result]:
        """As `map`, on what a user gets: after the second pass, and with the memory's matches."""
        decoding, glossary, second_pass = self.decoding, self.glossary, self.second_pass

        def of_shard(shard: Texts, first: int) -> Result:
            sources = sources_with_matches(decoding.model, shard, decoding.search, glossary)
            batch = all_passes(decoding, second_pass, sources, wanted)
            return task(matches_first(batch, wanted), first)

        # A Hiero model holds all of a shard's rules at once, and long lists are large too.
        has_lists = wanted.derivations > 1 or decoding.search.mbr or second_pass
        may_grow = self.model.kind == "phrase" and not has_lists
        return self._on_shards(of_shard, lines, name, first_line, may_grow)

    def map(
        self, task: Callable[[Sources, int], Result], lines: Texts, name: str, first_line: int = 1
    ) -> Iterable[Result]:
        """Run a task on each shard of some lines, and on the number of its first, from 0.

        The memory takes no part, so it flatters neither tuning nor a held-out score.
        """
        terms = [self.glossary] if self.glossary else []
        read = partial(Sources.of, self.model, search=self.decoding.search, constrainers=terms)
        return self._on_shards(lambda x, first: task(read(x), first), lines, name, first_line)

    def _on_shards(
        self,
        task: Callable[[Texts, int], Result],
        lines: Texts,
        name: str,
        first_line: int,
        may_grow: bool = False,
    ) -> Iterable[Result]:
        of_shard = partial(on_checked_shard, task, lines, name, first_line)
        shards = cut_into_shards(lines, may_grow)
        # Networks and users' functions stay in this process.
        return self.workers.stream(of_shard, shards, "translating", self.second_pass is None)

    def shards_of(self, lines: Texts, name: str) -> list[Sources]:
        return list(self.map(lambda sources, _: sources, lines, name))

    def _lists(self, text: str | Iterable[str], wanted: Wanted) -> list[list[Translation]]:
        lines = Texts.checked([text] if isinstance(text, str) else text, "the text")
        return self._lists_of(lines, wanted)

    def _lists_of(self, lines: Texts, wanted: Wanted) -> list[list[Translation]]:
        shards = self.batches(lambda batch, _: batch.objects(), wanted, lines, "the text")
        return [each for shard in shards for each in shard]


def all_passes(
    decoding: Decoding, second_pass: "SecondPass | None", sources: Sources, wanted: Wanted
) -> Translations:
    """Sparse features are listed by the first pass alone."""
    if decoding.search.mbr and not wanted.is_list:
        from hopefear.search.mbr import least_risky  # the metrics are slow to import

        # A text's probability is the sum over its derivations, so all of them are listed.
        every = wanted._replace(derivations=_MBR_DERIVATIONS, distinct=False)
        return least_risky(_ranked(decoding, second_pass, sources, every))
    return _ranked(decoding, second_pass, sources, wanted)


def _ranked(
    decoding: Decoding, second_pass: "SecondPass | None", sources: Sources, wanted: Wanted
) -> Translations:
    if second_pass is None or wanted.sparse:
        return first_pass(decoding, sources, wanted)
    from hopefear.search.second_pass.sentences import CANDIDATES, rescored

    lists = Wanted(max(wanted.derivations, CANDIDATES), traces=wanted.traces)
    return rescored(second_pass, first_pass(decoding, sources, lists), wanted.derivations)


def on_checked_shard(
    task: Callable[[Texts, int], Result], lines: Texts, name: str, first_line: int, rows: slice
) -> Result:
    """Run a task on these rows, and on the number of the first, from 0."""
    shard, first = lines.take(rows), first_line + rows.start
    check_lengths(shard, name, first)
    return task(shard, first - 1)


def weights_for(model: Model, weights: Weights | None) -> Weights:
    """Check weights against a model. Those that are never tuned may be left out."""
    is_of_second_pass = (
        weights and DECODER in weights and weights.keys().isdisjoint(model.layout.names)
    )
    given = model.weights if weights is None or is_of_second_pass else weights
    frozen = model.weights.frozen
    sparse = {name: value for name, value in given.items() if "|" in name and is_sparse(name)}
    usual = {**model.weights, **dict.fromkeys(FAMILIES, 1.0)}
    names = [x for x in model.layout.names if x in given or not (x in frozen or x in FAMILIES)]
    given, features = match_names(given, Features.of_columns(names, np.empty((len(names), 0))))
    check_weights_fit(given, features, "the model")
    values = usual | dict(zip(names, given.vector(features.names).tolist()))
    by_name = {name: values[name] for name in model.layout.names} | sparse
    if sparse:
        by_name |= {name: given[name] for name in FAMILIES if name in given}
    return replace(given, by_name=by_name, frozen=frozen | given.frozen, settings={})
