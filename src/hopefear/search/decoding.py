"""Sentences to forests and their best derivations, with whichever decoder the model needs."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from importlib import import_module
from math import inf
from typing import Any, TypeVar

from hopefear.errors import InputError
from hopefear.models.layout import RawWeights
from hopefear.models.model import Model
from hopefear.models.sparse_templates import FAMILIES
from hopefear.models.sparse_weights import with_weights
from hopefear.models.word_groups import NO_GROUPS
from hopefear.options.search import SearchOptions
from hopefear.runtime.arrays import Floats
from hopefear.runtime.kernel import expect_kernels
from hopefear.search.derivations import Derivations
from hopefear.search.forest import Forest
from hopefear.search.job import BEST, UNREACHABLE, WHOLE, SearchJob, SearchLimits, Source, Workspace
from hopefear.search.kbest import KBest
from hopefear.search.source import Sources

Instance = TypeVar("Instance")

_NO_TABLE_LIMIT = 1 << 31
# The score of an item that lacks its left context is less certain, so it needs a wider beam.
_HIERO_BEAM_FACTOR = 1.37
_FORCED_POP_LIMIT = 5000
# Short sentences have few derivations within the beam, so a long list may need a wider one.
_BEAM_FACTORS = (1.0, 1.4, 2.5, inf)
# The usual beam keeps an unlikely reordering only where all else favours it. Weights that are
# tuned on such lists come to reward unlikely reorderings.
_WIDE_BEAM_FACTORS = (1.7, 2.5, inf)
_FIRST_CAPACITY = 1 << 14


class Decoder:
    """Serves one thread. A forest is valid until the next search."""

    def __init__(self, model: Model) -> None:
        kernels = import_module(f"hopefear.search.{model.kind}.decoder")
        layout = model.layout

        def new_buffers(capacity: int) -> tuple[Any, Forest]:
            sizes = capacity, capacity, capacity, capacity
            forest = Forest.empty(*sizes, layout.local, layout.stateful)
            return kernels.new_buffers(model.tables.lms, forest), forest

        self._decode = kernels.decode
        self._workspace = Workspace(new_buffers, _FIRST_CAPACITY)
        self.k_best = KBest()

    def forest(self, job: SearchJob) -> Forest:
        # Every word can be copied, so only a required target can be out of reach.
        if (forest := self.forest_if_reachable(job)) is None:
            raise InputError("the model has no derivation of a target that a constraint requires")
        return forest

    def forest_if_reachable(self, job: SearchJob) -> Forest | None:
        nodes = self._workspace.run(lambda buffers: self._decode(job, *buffers))
        positions, reference = job.source.positions, job.source.reference
        if nodes == UNREACHABLE or (job.limits.forced and len(reference) and not len(positions)):
            return None
        return self._workspace.buffers[1].trimmed(
            nodes, self._workspace.buffers[0].beam.status["rules"].item()
        )

    @property
    def pruned(self) -> bool:
        """Whether the last search left anything out."""
        return bool(self._status["pruned"])

    @property
    def prefix(self) -> tuple[int, int]:
        """The lengths of the longest source and reference prefixes that a forced search reached."""
        source, target = self._status["prefix"].tolist()
        return source, target

    @property
    def _status(self) -> Any:
        return self._workspace.buffers[0].beam.status[0]


class _PerThread(threading.local):
    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker unpickles every copy as one object, so tasks reuse workspaces."""
        return _of_worker, ()


@cache
def _of_worker() -> _PerThread:
    return _PerThread()


@dataclass(frozen=True)
class Decoding:
    """A model with its weights and settings. Any number of threads may share it."""

    model: Model
    weights: Floats
    search: SearchOptions
    _local: _PerThread = field(default_factory=_PerThread, compare=False, repr=False)

    def with_weights(
        self, weights: Mapping[str, float], templates: Sequence[str] = ()
    ) -> "Decoding":
        """Any sparse weights among them override the model's."""
        model = self.model.with_sparse(with_weights(self.model.sparse, weights, templates))
        vector = model.layout.vector({**dict.fromkeys(FAMILIES, 1.0), **weights})
        return replace(self, model=model, weights=vector)

    @cached_property
    def weight_norm(self) -> float:
        return self.model.layout.size(self.weights) or 1.0

    @cached_property
    def raw_weights(self) -> RawWeights:
        return self.model.layout.raw_weights(self.weights)

    @property
    def decoder(self) -> Decoder:
        """This thread's decoder."""
        decoders: dict[Any, Decoder] = vars(self._local)
        model, orders = self.model, self.model.tables.lms.models["order"].tobytes()
        shape = model.kind, model.layout.local, model.layout.stateful, orders
        return decoders.get(shape) or decoders.setdefault(shape, Decoder(model))

    def per_thread(self, factory: Callable[[], Instance]) -> Instance:
        """This thread's instance of something that keeps a workspace."""
        instances: dict[Any, Instance] = vars(self._local)
        return instances.get(factory) or instances.setdefault(factory, factory())

    def jobs(self, sources: Sources, keep: int) -> Iterator[SearchJob]:
        model, search = self.model, self.search
        span = min(search.phrase_limit, sources.rules.longest[0])
        beam = search.width * self.weight_norm
        if model.kind == "hiero":
            beam *= _HIERO_BEAM_FACTOR
            span = min(search.span_limit, model.extraction.get("max_span", search.span_limit))
        usual = SearchLimits(
            pop_limit=int(search.pop_limit),
            beam=beam,
            table=int(search.table_limit) or _NO_TABLE_LIMIT,
            span=max(int(span), 1),
            jump=int(search.longest_jump),
            keep=keep,
        )
        forced = usual._replace(
            pop_limit=max(usual.pop_limit, _FORCED_POP_LIMIT),
            beam=inf,
            table=_NO_TABLE_LIMIT,
            forced=True,
        )
        job = partial(
            SearchJob,
            sources.rules,
            model.tables.lms,
            self.raw_weights,
            model.sparse_features,
            model.word_groups or NO_GROUPS,
        )
        has_long_spans = sources.positions["length"].max(initial=0) > usual.span
        structured = usual._replace(has_structure=True)
        flags = sources.forced.tolist(), sources.has_structure.tolist()
        for source, is_forced, has_structure in zip(sources, *flags):
            limits = forced if is_forced else structured if has_structure else usual
            yield job(_fit_fixed_spans(limits, source) if has_long_spans else limits, source)

    def best(
        self, sources: Sources, count: int = 1, distinct: bool = True, wide: bool = False
    ) -> Iterator[tuple[SearchJob, Forest, Derivations]]:
        """Yield each sentence's best derivations, and a forest that is valid until the next."""
        decoder = self.decoder
        by_default = _WIDE_BEAM_FACTORS if wide else _BEAM_FACTORS
        factors = by_default if self.search.beam is None else (1.0,)
        for job in self.jobs(sources, WHOLE if count > 1 else BEST):
            if count == 1:
                forest = decoder.forest(job)
                yield job, forest, decoder.k_best.read.only(forest)
                continue
            for factor in factors:
                limits = job.limits._replace(beam=factor * job.limits.beam)
                forest = decoder.forest(job._replace(limits=limits))
                found = decoder.k_best(forest, forest.edge_scores(job.weights), count, distinct)
                if len(found.raw) == count or not decoder.pruned:
                    break
            yield job, forest, found


def _fit_fixed_spans(limits: SearchLimits, source: Source) -> SearchLimits:
    """Raise the span limit to the sentence's longest fixed span."""
    return limits._replace(span=int(source.positions["length"].max(initial=limits.span)))


def expect_decoding(kind: str, cores: int, lists: bool = False) -> None:
    """A run that makes lists has other work first, so it leaves more to the spare cores."""
    modules = [f"{kind}.decoder", "derivations", "speller"]
    if lists:
        modules += ["kbest", "forest", *["phrase.options"] * (kind == "phrase")]
    expect_kernels(cores, *(f"search.{module}" for module in modules))
