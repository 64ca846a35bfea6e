"""`load` and `translate`: a model, ready to use."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, overload

import numpy as np

from hopefear.api.options import check_all_taken, take
from hopefear.api.surroundings import its_cluster, its_encoding, within
from hopefear.errors import InputError, check_at_least
from hopefear.files.corpora.sheet import Columns
from hopefear.files.lines import FilePath, read_blocks
from hopefear.files.term_files import Terms, read_terms
from hopefear.lists.features import Features
from hopefear.lists.weight_files import WeightsLike, load_weights
from hopefear.lists.weights import Weights, check_weights_fit, match_names
from hopefear.models.folder import load_model
from hopefear.models.model import SPARSE_SUM, Model
from hopefear.models.sparse_weights import is_sparse, templates_named
from hopefear.options.search import SearchOptions
from hopefear.report.translations import Output
from hopefear.runtime.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.search.glossary import Glossary
from hopefear.search.second_pass import SecondPass, translate_batch
from hopefear.search.source import Sources, check_lengths, cut_into_shards
from hopefear.search.translations import Translation
from hopefear.text.store import Texts

Result = TypeVar("Result")


@within(its_encoding)
def load(model: FilePath, **options: Any) -> "Translator":
    """Open a model folder.

    Args:
        options: `weights`, in place of the model's own; `glossary`, a path or a mapping of terms
            to their translations, with its `columns`; `threads`, `scheduler` or `workers`; and the
            decoding options of the command line, such as `pop_limit`.
    """
    with ExitStack() as stack:
        opened = load_model(model)
        stack.enter_context(its_cluster(options))
        translator = Translator(opened, **options)
        weakref.finalize(translator, stack.pop_all().close)
    return translator


class Translator:
    """It prints nothing, and any number of threads may share it."""

    def __init__(
        self,
        model: Model,
        weights: WeightsLike | None = None,
        glossary: Terms | None = None,
        sparse: str | Iterable[str] = (),
        columns: Columns = None,
        **options: Any,
    ) -> None:
        self.workers = take(Workers, options)
        self.weights = weights_for(model, weights)
        options = {**model.search, **options}
        decoding = Decoding(model, np.empty(0), take(SearchOptions, options))
        self.decoding = decoding.with_weights(self.weights, templates_named(sparse))
        self.model = self.decoding.model
        check_all_taken(options)
        self.second_pass: SecondPass | None = None
        if self.decoding.search.mbr:
            from hopefear.search.mbr import MINIMUM_BAYES_RISK  # the metrics are slow to import

            self.second_pass = MINIMUM_BAYES_RISK
        self.glossary = None
        if glossary is not None:
            terms = read_terms(glossary, "the glossary", columns, model.languages)
            self.glossary = Glossary.of(terms, model)
        elif columns is not None:
            raise InputError("--columns chooses within a --glossary, and there is none")

    @overload
    def translate(self, text: str) -> Translation: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str]) -> list[Translation]: ...
    def translate(self, text: str | Iterable[str]) -> Translation | list[Translation]:
        """Translate a sentence, or each of several."""
        best = [each[0] for each in self._lists(text, 1, distinct=True)]
        return best[0] if isinstance(text, str) else best

    @overload
    def nbest(self, text: str, count: int, distinct: bool = True) -> list[Translation]: ...  # type: ignore[overload-overlap]
    @overload
    def nbest(
        self, text: Iterable[str], count: int, distinct: bool = True
    ) -> list[list[Translation]]: ...
    def nbest(self, text: str | Iterable[str], count: int, distinct: bool = True) -> Any:
        """List the best translations of a sentence, or of each of several."""
        lists = self._lists(text, count, distinct)
        return lists[0] if isinstance(text, str) else lists

    def all_weights(self, top: int | None = None, match: str = "") -> Weights:
        """The dense weights, then in place of the sparse sum its parts, heaviest first."""
        check_at_least("--top", top, 0)
        by_name = {x: self.weights[x] for x in self.model.layout.names if x != SPARSE_SUM}
        if sparse := self.model.sparse:
            values = self.weights.get(SPARSE_SUM, 1.0) * sparse.values
            names = sparse.names
            rows = np.argsort(-np.abs(values), kind="stable")
            rows = rows[[match in name for name in names.take(rows)]] if match else rows
            by_name |= zip(names.take(rows[:top]), values[rows[:top]].tolist())
        return replace(self.weights, by_name=by_name)

    def stream(self, path: FilePath, output: Output) -> Iterator[str]:
        """Yield the output for a file, or for `-`, as its lines arrive."""
        decoding, second_pass = self.decoding, None if output.nbest else self.second_pass

        def lines(sources: Sources, first_id: int) -> str:
            batch = translate_batch(decoding, sources, output.wanted, second_pass)
            return output.lines(batch, first_id)

        for block in read_blocks(path, eager=True):
            name = "standard input" if block.source == "-" else block.source
            yield from self.map(lines, Texts.of_lines(block.data), name, block.first_line)

    def map(
        self, task: Callable[[Sources, int], Result], lines: Texts, name: str, first_line: int = 1
    ) -> Iterable[Result]:
        """Run a task on each shard of some lines, and on the number of its first, from 0."""
        terms = [self.glossary] if self.glossary else []
        read = partial(Sources.of, self.model, search=self.decoding.search, constrainers=terms)

        def of_shard(rows: slice) -> Result:
            own, first = lines.take(rows), first_line + rows.start
            check_lengths(own, name, first)
            return task(read(own), first - 1)

        return self.workers.stream(of_shard, cut_into_shards(lines), "translating", anywhere=True)

    def shards_of(self, lines: Texts, name: str) -> list[Sources]:
        return list(self.map(lambda sources, _: sources, lines, name))

    def _lists(
        self, text: str | Iterable[str], count: int, distinct: bool
    ) -> list[list[Translation]]:
        lines = Texts.checked([text] if isinstance(text, str) else text, "the text")
        decoding, wanted = self.decoding, Output(count, distinct, alignment=True).wanted
        second_pass = self.second_pass if count == 1 else None

        def objects(sources: Sources, _: int) -> list[list[Translation]]:
            return list(translate_batch(decoding, sources, wanted, second_pass).objects())

        return [each for shard in self.map(objects, lines, "the text") for each in shard]


def weights_for(model: Model, weights: WeightsLike | None) -> Weights:
    """Check weights against a model. Those that are never tuned may be left out."""
    given = model.weights if weights is None else load_weights(weights)
    frozen = model.weights.frozen
    sparse = {name: value for name, value in given.items() if "|" in name and is_sparse(name)}
    usual = {**model.weights, SPARSE_SUM: 1.0}
    names = [x for x in model.layout.names if x in given or not (x in frozen or x == SPARSE_SUM)]
    given, features = match_names(given, Features.of_columns(names, np.empty((len(names), 0))))
    check_weights_fit(given, features, "the model")
    values = usual | dict(zip(names, given.vector(features.names).tolist()))
    by_name = {name: values[name] for name in model.layout.names} | sparse
    if sparse and SPARSE_SUM in given:
        by_name[SPARSE_SUM] = given[SPARSE_SUM]
    return replace(given, by_name=by_name, frozen=frozen | given.frozen, settings={})
