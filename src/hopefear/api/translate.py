"""`load` and `translate`: a model, ready to use."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar, overload

from hopefear.api.inputs import strings
from hopefear.api.nbest_inputs import WeightsLike, load_weights
from hopefear.api.options import check_all_taken, take
from hopefear.arrays import split_rows, starts_of
from hopefear.errors import InputError, check_at_least, line_error
from hopefear.models.folder import load_model
from hopefear.models.model import Model
from hopefear.nbest.features import Features
from hopefear.nbest.weights import Weights, check_weights_fit, match_names
from hopefear.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.search.glossary import Glossary
from hopefear.search.settings import Search
from hopefear.search.source import MAX_LINE_BYTES, Sources
from hopefear.search.translations import Translation, Translations
from hopefear.text.files import FilePath, read_blocks
from hopefear.text.store import Texts
from hopefear.text.term_files import Terms, read_terms

Result = TypeVar("Result")

MAX_NBEST = 1_000_000
_SHARD_BYTES = 4000


def load(model: FilePath, **options: Any) -> "Translator":
    """Open a model folder.

    Args:
        options: `weights`, in place of the model's own; `glossary`, a path or a mapping of terms
            to their translations; `threads`; and the decoding options of the command line, such
            as `pop_limit`.
    """
    return Translator(load_model(model), **options)


class Translator:
    """It prints nothing, and any number of threads may share it."""

    def __init__(
        self,
        model: Model,
        weights: WeightsLike | None = None,
        glossary: Terms | None = None,
        **options: Any,
    ) -> None:
        self.model, self.workers = model, take(Workers, options)
        self.weights = weights_for(model, weights)
        options = {**model.search, **options}
        self.decoding = Decoding(model, model.layout.vector(self.weights), take(Search, options))
        check_all_taken(options)
        terms = None if glossary is None else read_terms(glossary, "the glossary")
        self.glossary = None if terms is None else Glossary.of(terms, model)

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

    def stream(
        self,
        path: FilePath,
        nbest: int | None = None,
        distinct: bool = True,
        alignment: bool = False,
        tree: bool = False,
    ) -> Iterator[str]:
        """Yield the output for a file, or for `-`, as its lines arrive."""
        count = _checked_count(1 if nbest is None else nbest)
        decoding = self.decoding if nbest is None else self._without_mbr()

        def output(sources: Sources, first_id: int) -> str:
            batch = Translations.of(decoding, sources, count, distinct, alignment or tree)
            return (
                batch.lines(alignment, tree)
                if nbest is None
                else batch.nbest_lines(first_id, alignment, tree)
            )

        for block in read_blocks(path, eager=True):
            name = "standard input" if block.source == "-" else block.source
            yield from self.map(output, Texts.of_lines(block.data), name, block.first_line)

    def map(
        self, task: Callable[[Sources, int], Result], lines: Texts, name: str, first_line: int = 1
    ) -> Iterable[Result]:
        """Run a task on each shard of some lines, and on the number of its first, from 0."""

        def of_shard(rows: slice) -> Result:
            own, first = lines.take(rows), first_line + rows.start
            if own.sizes.max() > MAX_LINE_BYTES:
                problem = f"longer than the limit of {MAX_LINE_BYTES:,} bytes; split it"
                raise line_error(name, first + own.sizes.argmax(), problem)
            return task(Sources.of(self.model, own, self.decoding.search, self.glossary), first - 1)

        shards = split_rows(starts_of(lines.sizes + 1), _SHARD_BYTES)
        return self.workers.stream(of_shard, shards, "translating")

    def _lists(
        self, text: str | Iterable[str], count: int, distinct: bool
    ) -> list[list[Translation]]:
        lines, count = (
            strings([text] if isinstance(text, str) else text, "the text"),
            _checked_count(count),
        )

        def objects(sources: Sources, _: int) -> list[list[Translation]]:
            return list(Translations.of(self.decoding, sources, count, distinct, True).objects())

        return [each for shard in self.map(objects, lines, "the text") for each in shard]

    def _without_mbr(self) -> Decoding:
        return replace(self.decoding, search=replace(self.decoding.search, mbr=False))


def weights_for(model: Model, weights: WeightsLike | None) -> Weights:
    """Check weights against a model. Those that are never tuned may be left out."""
    given, frozen = (
        model.weights if weights is None else load_weights(weights),
        model.weights.frozen,
    )
    names = model.layout.names
    tunable = [name for name in names if name not in frozen or name in given]
    given, features = match_names(given, Features.of_columns(tunable, [[]] * len(tunable)))
    check_weights_fit(given, features, "the model")
    values = dict(zip(tunable, given.vector(features.names).tolist()))
    by_name = {name: values.get(name, model.weights.get(name, 0.0)) for name in names}
    return replace(given, by_name=by_name, frozen=frozen | given.frozen, settings={})


def _checked_count(count: int) -> int:
    check_at_least("--nbest", count, 1)
    if count > MAX_NBEST:
        raise InputError(f"--nbest is at most {MAX_NBEST:,}")
    return int(count)
